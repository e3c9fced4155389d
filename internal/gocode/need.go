// Package gocode finds the permissions that Go programs need, by reading their source.
//
// It follows values backwards from each call of a client library: which client, and which object. What it cannot
// follow to one answer is never certain.
package gocode

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/crd"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac/builtin"
)

// Program is what one `main` package asks of the API server.
type Program struct {
	Dir               string
	Module, ModuleDir string   // the path of its module, and the folder
	Files             []string // all that it is made of
	Needs             []Need

	// Unresolved are the calls of a client whose resource, or whose cluster, is not known.
	Unresolved []object.Origin
	// Unread says why nothing is known of the program, if so.
	Unread string

	isForPods bool // it asks for the credentials of its pod
}

// Need is some verbs on one resource, for one line.
type Need struct {
	At  object.Origin   // the call that fixes the resource
	Via []object.Origin // other lines that take part: where the object is made, and the helpers down to the library
	Why Reason
	Target
	Verbs []string
	Or    []string // verbs that may serve in their place

	// Everywhere is set where a grant in some namespaces cannot be enough: the manager's cache is not limited to any.
	Everywhere bool

	// For a Grant: "roles" or "clusterroles", and whether the rule has resourceNames.
	Role         string
	ForSomeNames bool

	// Certain is unset where the call may be made for other resources only, in another cluster, or not at all.
	Certain bool
}

// Reason says why a line needs permissions.
type Reason string

// The reasons.
const (
	Request        Reason = "request"
	CachedRead     Reason = "cached read"
	Watch          Reason = "watch"
	Event          Reason = "event"
	Owner          Reason = "owner reference"
	Election       Reason = "leader election"
	ElectionByFlag Reason = "optional leader election"
	Grant          Reason = "grant"
)

// Target is a resource, as far as the source tells. The repository's CRDs may tell the rest.
type Target struct {
	Group       string
	HasGroup    bool
	Kind        string
	Resource    string
	Subresource string

	hint string // where the group is unknown, words among which its first label is expected
}

// IsKnown reports whether both group and resource are.
func (t Target) IsKnown() bool { return t.HasGroup && t.Resource != "" }

// Permission returns that of a verb on the target.
func (t Target) Permission(verb string) object.Permission {
	return object.Permission{APIGroup: t.Group, Resource: strings.TrimSuffix(t.Resource+"/"+t.Subresource, "/"), Verb: verb}
}

// Resolved returns the program with its targets completed from CRDs, or else from the permissions that its markers ask for. A need whose target stays unknown is not certain.
func (p Program) Resolved(definitions func() crd.Index, marked func() []object.Permission) *Program {
	written := p.Needs
	p.Needs, p.Unresolved = slices.Clone(p.Needs), slices.Clone(p.Unresolved)
	for i := range p.Needs {
		n := &p.Needs[i]
		if !n.HasGroup || !builtin.IsGroup(n.Group) {
			n.complete(definitions())
		}
		if !n.HasGroup && n.Resource != "" && !slices.ContainsFunc(written, func(o Need) bool { return o.Resource == n.Resource && o.hint != n.hint }) {
			n.takeGroup(marked())
		}
		if !n.IsKnown() && n.Certain {
			n.Certain, p.Unresolved = false, append(p.Unresolved, n.At)
		}
	}
	p.Unresolved = sortedLines(p.Unresolved)
	return &p
}

func (t *Target) complete(definitions crd.Index) {
	var fitting []crd.Definition
	for _, d := range definitions {
		isNamed := d.Kind == t.Kind || (t.Kind == "" && d.Plural == t.Resource)
		if isNamed && ((t.HasGroup && d.Group == t.Group) || (!t.HasGroup && hints(t.hint, d.Group))) {
			fitting = append(fitting, d)
		}
	}
	if len(fitting) == 1 {
		t.Group, t.HasGroup, t.Resource = fitting[0].Group, true, fitting[0].Plural
	}
}

// takeGroup gives a dependency's resource the one group that some permissions have for it. A built-in one is a namesake's.
func (t *Target) takeGroup(permissions []object.Permission) {
	var groups []string
	for _, p := range permissions {
		if p.Resource == t.Resource {
			groups = object.AppendNew(groups, p.APIGroup)
		}
	}
	if len(groups) == 1 && !builtin.IsGroup(groups[0]) && groups[0] != "*" {
		t.Group, t.HasGroup = groups[0], true
	}
}

// hints reports whether an import path or a clientset's name for a group has the group's first label.
func hints(hint, group string) bool {
	label, _, _ := strings.Cut(cmp.Or(group, "core"), ".")
	return slices.Contains(strings.Split(strings.ReplaceAll(hint, "-", ""), "/"), strings.ReplaceAll(label, "-", ""))
}

func compareLines(a, b object.Origin) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
}

func sortedLines(lines []object.Origin) []object.Origin {
	slices.SortFunc(lines, compareLines)
	return slices.Compact(lines)
}

// Describe names the program in a message.
func (p Program) Describe() string {
	if p.Dir == "." {
		return "the Go program at the top of the repository"
	}
	return "the Go program " + object.Quote(p.Dir)
}
