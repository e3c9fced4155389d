package view

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// This file words what a loss leaves, and what a gain had before.

// maxParts is the most names, namespaces or resources in such a remark.
const maxParts = 8

// only opens a remark on what the other side has.
func (r Row) only() string {
	if r.Direction == report.Lost {
		return "now only "
	}
	return "before, only "
}

// onlyIn words the namespaces in which the other side has the whole permission, if it has no other part of it.
func (r Row) onlyIn(p object.Permission, parts []report.Part) string {
	var scopes []string
	for _, part := range parts {
		if part.Permission == p && part.Scope != wholeCluster {
			scopes = append(scopes, part.Scope)
		}
	}
	if len(scopes) == 0 || slices.ContainsFunc(parts, func(part report.Part) bool { return !slices.Contains(scopes, part.Scope) }) {
		return ""
	}
	return r.inNamespaces(scopes)
}

func (r Row) inNamespaces(scopes []string) string {
	switch {
	case len(scopes) > 1:
		return "in namespaces " + list(object.Quoted(scopes), maxParts)
	case r.livesIn(scopes[0]):
		return "in " + Where(ownNamespace)
	}
	return "in " + Where(scopes[0])
}

// livesIn reports whether all holders are accounts of a namespace.
func (r Row) livesIn(namespace string) bool {
	return !slices.ContainsFunc(r.Holders, func(id object.ID) bool { return id.Kind != object.ServiceAccount || id.Namespace != namespace })
}

// describeParts says how some parts fall short of a permission: "on `tls`", "get, list in its own namespace".
func (r Row) describeParts(p object.Permission, parts []report.Part) string {
	var phrases []string
	for _, inScope := range object.GroupBy(parts, func(part report.Part) string { return part.Scope }) {
		var entries []entry
		var names []string
		sameTarget, sameButName := true, true
		for _, part := range inScope {
			entries, names = append(entries, entry{Permission: part.Permission}), append(names, quote(part.ResourceName))
			sameTarget = sameTarget && part.Target() == p.Target()
			part.ResourceName = p.ResourceName
			sameButName = sameButName && part.Permission == p
		}
		var words []string
		switch {
		case slices.ContainsFunc(entries, func(e entry) bool { return e.Permission == p }):
		case sameButName:
			words = []string{"on " + list(names, maxParts)}
		case sameTarget:
			words = []string{verbsOf(entries)}
		default:
			var grants []string
			for _, g := range (Row{entries: entries}).Grants() {
				grants = append(grants, g.Verbs+" "+list(g.texts(), maxParts)+g.Named)
			}
			words = []string{strings.Join(FirstOf(grants, 3), "; ")}
		}
		if scope := inScope[0].Scope; scope != wholeCluster && scope != r.Scope && r.Scope != unbound {
			words = append(words, r.inNamespaces([]string{scope}))
		}
		phrases = append(phrases, strings.Join(words, " "))
	}
	return strings.Join(FirstOf(phrases, 3), "; ")
}

func list(items []string, limit int) string { return strings.Join(FirstOf(items, limit), ", ") }
