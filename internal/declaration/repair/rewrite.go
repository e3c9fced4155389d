// Package repair proposes edits that make templates and their declaration agree.
// An edit to a template starts with the smallest edit, and falls back on the canonical text where that loses nothing.
package repair

import (
	"path"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// Templates proposes the edits that make templates follow their declaration.
type Templates struct{ *compare.Comparison }

// plan collects the candidates of one repair.
type plan struct{ object.Repair }

func newPlan(widens bool) *plan {
	return &plan{object.Repair{Follows: object.FollowDeclaration, Widens: widens}}
}

// add keeps a candidate with no edits too: it tells the prover what may change if the base's lines are put back.
func (p *plan) add(title string, edits []object.Edit, changes ...object.Scope) {
	if !slices.ContainsFunc(p.Candidates, func(c object.Candidate) bool { return slices.Equal(c.Edits, edits) }) {
		p.Candidates = append(p.Candidates, object.Candidate{Title: title, Edits: edits, Changes: changes})
	}
}

// addLarger adds a candidate that settles more than was asked, unless it would widen access under a repair that does not.
func (p *plan) addLarger(title string, edits []object.Edit, widens bool, changes []object.Scope) {
	if !slices.ContainsFunc(p.Candidates, func(c object.Candidate) bool { return len(c.Edits) > 0 }) {
		p.Widens = p.Widens || widens
	}
	if p.Widens || !widens {
		p.add(title, edits, changes...)
	}
}

func scopes(pairs []*compare.Pair, fields ...string) []object.Scope {
	all := make([]object.Scope, len(pairs))
	for i, p := range pairs {
		all[i] = object.Scope{ID: p.ID, Fields: fields}
	}
	return all
}

// withRewrites ends a plan with the canonical text of the objects' documents, then of their file.
func (e Templates) withRewrites(plan *plan, pairs ...*compare.Pair) object.Repair {
	e.rewriteDocuments(plan, pairs)
	e.rewriteFile(plan, pairs[0].File)
	plan.add("", nil, scopes(pairs)...)
	return plan.Repair
}

func (e Templates) rewriteDocuments(plan *plan, pairs []*compare.Pair) {
	var edits []object.Edit
	changed := slices.Clone(pairs)
	for _, p := range pairs {
		written := p
		if p.Former != nil {
			written, changed = p.Former, append(changed, p.Former)
		}
		spans := e.Documents(written)
		if p.Declared == nil || len(spans) != 1 || spans[0].File != p.File || e.HasVersionGuard(p.File) || e.wouldLose(spans[0], p) != "" {
			return
		}
		f, text := e.Sources.File(p.File), e.Declaration.CanonicalObject(p.Declared)
		if !strings.HasPrefix(f.Line(spans[0].Line), "---") {
			text = strings.TrimPrefix(text, "---\n")
		}
		edits = append(edits, replace(f, spans[0], text)...)
		if p.Mismatch().Found() {
			if ways := (source.Guarding{File: f, Spans: spans, When: p.Declared.When, Keep: e.IsVersionGuard}).Ways(); len(ways) > 0 {
				edits = append(edits, ways[0].Edits...)
			}
		}
	}
	plan.addLarger("Write "+compare.Names(pairs)+" as declared"+e.effects(pairs), edits, slices.ContainsFunc(pairs, e.gains), scopes(changed))
}

func (e Templates) rewriteFile(plan *plan, file string) {
	if e.Withheld(file) != "" {
		return
	}
	template, pairs := declaration.Template{Path: file}, e.InFile(file)
	for _, p := range e.declaredIn(file) {
		template.Objects = append(template.Objects, p.Declared)
	}
	f := e.Sources.File(file)
	title := "Create " + e.Name(file)
	if f.Exists {
		title = "Rewrite " + e.Name(file) + " as declared" + e.effects(pairs)
	}
	plan.addLarger(title, replace(f, f.Whole(), e.Declaration.Canonical(template)), slices.ContainsFunc(pairs, e.gains), scopes(pairs))
}

// File creates a declared file.
func (e Templates) File(file string) object.Repair {
	plan := newPlan(true)
	e.rewriteFile(plan, file)
	return plan.Repair
}

// Rewrite gives a declared file its canonical text, which takes the objects away that render there in the declared ones' stead.
func (e Templates) Rewrite(file string, instead []*compare.Pair) object.Repair {
	plan := newPlan(true)
	plan.Proposal = true // the new names may be the right ones
	template, f := declaration.Template{Path: file}, e.Sources.File(file)
	declared := e.declaredIn(file)
	for _, p := range declared {
		template.Objects = append(template.Objects, p.Declared)
	}
	if !f.Link && !e.HasVersionGuard(file) && e.wouldLose(f.Whole(), declared...) == "" && !slices.ContainsFunc(instead, func(p *compare.Pair) bool { return p.File != file }) {
		plan.add("Rewrite "+e.Name(file)+" as declared", replace(f, f.Whole(), e.Declaration.Canonical(template)), scopes(slices.Concat(declared, instead))...)
	}
	return plan.Repair
}

func replace(f *source.File, span object.Span, text string) []object.Edit {
	return yamledit.Replace(f.Path, span.Line, f.Slice(span), strings.Split(strings.TrimSuffix(text, "\n"), "\n"))
}

// gains reports whether rendering an object as declared would give anyone more.
func (e Templates) gains(p *compare.Pair) bool {
	if p.Declared == nil || p.Former != nil {
		return false
	}
	declared := &p.Declared.Object
	for _, s := range p.Sightings {
		_, lacking := compare.SubjectsApart(s.Object, declared)
		startsMounting := p.Kind == object.ServiceAccount && *declared.Automount && !compare.Mounts(s.Object)
		if len(lacking) > 0 || startsMounting || rbac.RoleOf(s.Object) != rbac.RoleOf(declared) {
			return true
		}
	}
	return len(p.Sightings) == 0 || p.Mismatch().Narrower != nil || e.lacksPermissions(p) || slices.ContainsFunc(p.Differences(), compare.Difference.DeclaresMore)
}

func (e Templates) lacksPermissions(p *compare.Pair) bool {
	for _, c := range e.Mismatches(p) {
		if c.Narrower != nil {
			return true
		}
	}
	return len(e.lacking(p)) > 0
}

// lacking returns the declared permissions of a role that render in no variant.
func (e Templates) lacking(p *compare.Pair) ruleset.Set {
	granted := e.Granted(p)
	return ruleset.Filter(e.Permissions(&p.Declared.Object), func(q object.Permission) bool { return !ruleset.Serves(granted, q) })
}

// effects completes the title of a rewrite with the objects and permissions that it adds and removes.
func (e Templates) effects(pairs []*compare.Pair) string {
	var added []*compare.Pair
	var adds, removes, renames []string
	for _, p := range pairs {
		switch {
		case p.Former != nil:
			renames = append(renames, p.Former.Describe()+" to "+object.Quote(p.Name))
		case p.Successor != nil:
		case p.Declared == nil:
			removes = append(removes, p.Describe())
		case len(p.Sightings) == 0:
			added = append(added, p)
		default:
			in := ""
			if len(pairs) > 1 {
				in = " in " + p.Describe()
			}
			if missing := e.lacking(p); len(missing) > 0 {
				adds = append(adds, ruleset.Describe(missing)+in)
			}
			if extra := e.Granted(p).Difference(e.Permissions(&p.Declared.Object)); len(extra) > 0 {
				removes = append(removes, ruleset.Describe(extra)+in)
			}
		}
	}
	if len(added) > 0 {
		adds = append(adds, compare.Names(added))
	}
	var clauses []string
	for i, parts := range [][]string{adds, removes, renames} {
		if len(parts) > 0 {
			clauses = append(clauses, []string{"adds ", "removes ", "renames "}[i]+strings.Join(parts, " and "))
		}
	}
	if len(clauses) == 0 {
		return ""
	}
	return ", which " + strings.Join(clauses, ", and ")
}

func (e Templates) declaredIn(file string) []*compare.Pair {
	return slices.DeleteFunc(slices.Clone(e.Declared), func(p *compare.Pair) bool { return p.File != file })
}

// Name quotes a file by its path in the module.
func (e Templates) Name(file string) string {
	return object.Quote(strings.TrimPrefix(file, path.Clean(e.Unit.Folders()[0])+"/"))
}
