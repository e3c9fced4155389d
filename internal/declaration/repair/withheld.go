package repair

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
)

// Withheld says why a file must not be replaced by its canonical text, and what to do. It is "" if it may be.
func (e Templates) Withheld(file string) string {
	if reason := e.withheld(e.Sources.File(file)); reason != "" {
		return e.Name(file) + " is not rewritten: " + reason
	}
	return ""
}

func (e Templates) withheld(f *source.File) string {
	pairs := e.InFile(f.Path)
	_, oldScheme := e.OldScheme(f.Path)
	switch {
	case f.Link:
		return "the module has it through a symbolic link; edit the target by hand"
	case f.Unreadable || slices.ContainsFunc(e.Renders, func(r *object.Render) bool { return r.Failed(f.Path) }):
		return "it cannot be read, or does not render; repair that first"
	case !slices.ContainsFunc(pairs, func(p *compare.Pair) bool { return p.Declared != nil && p.File == f.Path }):
		return "`rbac.yaml` puts nothing in it; declare what it renders, or delete it"
	case e.HasVersionGuard(f.Path):
		return "the branch for Deckhouse before 1.78 would be lost; edit the new branch by hand"
	case oldScheme:
		return "clusters before Deckhouse 1.78 would lose its roles; migrate it, or delete the file and fix again"
	}
	for _, p := range pairs {
		if reason := e.misplaced(f, p); reason != "" {
			return reason
		}
	}
	for _, d := range f.Documents {
		name, literal := d.Literal(e.Unit.Name)
		if literal && !slices.ContainsFunc(pairs, func(p *compare.Pair) bool { return p.Kind == d.Kind && p.Name == name }) {
			return foreign(object.ID{Kind: d.Kind, Name: name})
		}
	}
	return e.wouldLose(f.Whole(), pairs...)
}

func foreign(id object.ID) string {
	return fmt.Sprintf("it also holds %s, which would be lost; declare that or move it to another file", id.Describe())
}

func (e Templates) misplaced(f *source.File, p *compare.Pair) string {
	_, owned := e.Owned(p)
	switch {
	case p.Excluded:
		return fmt.Sprintf("%s is excluded from `sync`; lift the exclusion, or edit the file by hand", p.Describe())
	case p.Declared == nil && (owned || p.Successor != nil):
		return ""
	case p.Declared == nil:
		return foreign(p.ID)
	case p.File != f.Path:
		return fmt.Sprintf("%s is declared in %s; move it there", p.Describe(), e.Name(p.File))
	}
	if other := e.heldElsewhere(p); other != "" {
		return fmt.Sprintf("%s holds %s, which would render twice; move it here", e.Name(other), p.Describe())
	}
	return ""
}

func (e Templates) heldElsewhere(p *compare.Pair) string {
	for _, s := range p.Sightings {
		if s.Template != p.File {
			return s.Template
		}
	}
	for _, span := range e.Unreached {
		holds := func(d source.Document) bool { return d.MayBe(p.ID, e.Unit.Name) }
		if span.File != p.File && slices.ContainsFunc(e.Sources.File(span.File).Documents, holds) {
			return span.File
		}
	}
	return ""
}

var (
	canonicalAction = regexp.MustCompile(`^(\$?\.Chart\.Name|include "helm_lib_module_labels" \(list [.$]( \(dict( "(\\.|[^"\\])*")*\))?\) \| nindent 2)$`)
	beyondTesting   = regexp.MustCompile(`^else\s+with\b|(^|[\s(|])(fail|required)\b|:=`)
)

// wouldLose says what the canonical text of the objects lacks that these lines have.
func (e Templates) wouldLose(span object.Span, pairs ...*compare.Pair) string {
	f := e.Sources.File(span.File)
	for _, a := range f.ActionsIn(span) {
		tests := slices.Contains([]string{"if", "else", "end"}, a.Keyword) && !beyondTesting.MatchString(a.Text)
		if !tests && !canonicalAction.MatchString(strings.Join(strings.Fields(a.Text), " ")) {
			first, _, _ := strings.Cut(a.Raw, "\n")
			return fmt.Sprintf("%s on line %d would be lost; edit the file by hand", object.Quote(first), a.Line)
		}
	}
	if line := f.Unexplained(span, e.Unit.Name); line > 0 {
		return fmt.Sprintf("the document on line %d has no literal kind or name; edit the file by hand", line)
	}
	for _, arm := range f.Arms {
		if source.Covers(arm.Open.Start(), span) && (arm.Open != arm.Head || !slices.ContainsFunc(conditions(pairs), arm.Is)) {
			return fmt.Sprintf("%s on line %d is not declared; declare it as `when`, or remove it by hand", object.Quote(arm.Open.Raw), arm.Open.Line)
		}
	}
	for _, p := range slices.DeleteFunc(slices.Clone(pairs), func(p *compare.Pair) bool { return p.Declared == nil }) {
		for _, d := range p.Differences() {
			if d.Topic == compare.Undeclarable {
				return fmt.Sprintf("%s would lose %s; remove that first", p.Describe(), object.Quote(d.Key))
			}
		}
		if p.Kind == object.ServiceAccount && slices.ContainsFunc(p.Sightings, hasSecrets) {
			return fmt.Sprintf("%s would lose its `secrets` or `imagePullSecrets`; move `imagePullSecrets` to the pod spec", p.Describe())
		}
	}
	return ""
}

func conditions(pairs []*compare.Pair) []string {
	var all []string
	for _, p := range pairs {
		if p.Declared != nil {
			all = append(all, p.Declared.When)
			for _, grant := range p.Declared.Grants {
				all = append(all, grant.When)
			}
		}
	}
	return all
}

func hasSecrets(s compare.Rendered) bool {
	var account struct{ Secrets, ImagePullSecrets []json.RawMessage }
	return json.Unmarshal(s.JSON, &account) != nil || len(account.Secrets)+len(account.ImagePullSecrets) > 0
}
