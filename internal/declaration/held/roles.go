package held

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// Roles proposes edits to the lines that wrote a rendered role, in their style. Candidates come smallest first.
type Roles struct {
	Sources *source.Set
	Renders []*object.Render
}

// Scopes lets those fields of an object change, under whatever name its lines render it.
func (e Roles) Scopes(o *object.Object, fields ...string) []object.Scope {
	ids, seen := []object.ID{o.ID}, map[*object.Object]bool{}
	for _, r := range e.Renders {
		for _, other := range r.Objects {
			if other.Template == o.Template && other.IsRole() == o.IsRole() && other.IsBinding() == o.IsBinding() && !seen[other] {
				if seen[other] = true; other.Root().Origin() == o.Root().Origin() || other.Field("metadata").Origin() == o.Field("metadata").Origin() {
					ids = object.AppendNew(ids, other.ID)
				}
			}
		}
	}
	scopes := make([]object.Scope, len(ids))
	for i, id := range ids {
		scopes[i] = object.Scope{ID: id, Fields: fields}
	}
	return scopes
}

func (e Roles) candidates(role *object.Object, title string, ways ...[]object.Edit) []object.Candidate {
	var candidates []object.Candidate
	for _, edits := range ways {
		if len(edits) > 0 && !slices.ContainsFunc(candidates, func(c object.Candidate) bool { return slices.Equal(c.Edits, edits) }) {
			candidates = append(candidates, object.Candidate{Title: title, Edits: edits, Changes: e.Scopes(role, "rules")})
		}
	}
	return candidates
}

// Revise makes a revision in the lines that wrote a role's rules. It returns no edits if those compute what is to change.
func (e Roles) Revise(role *object.Object, revision ruleset.Revision) []object.Edit {
	role = e.asWritten(role)
	revision.Rules = role.Rules
	if edits := e.Sources.Edit(role, func(editor *yamledit.Editor) { revision.Apply(editor, yamlfile.Path{"rules"}) }); edits != nil {
		return edits
	}
	return e.reviseValues(role, revision)
}

// asWritten returns a role as its plain manifest has it. Kustomize prints it in a style of its own.
func (e Roles) asWritten(role *object.Object) *object.Object {
	at := role.Field("rules").Origin()
	f := e.Sources.File(at.File)
	if len(f.Actions) > 0 {
		return role
	}
	for _, lines := range unit.Documents(f.Path, []byte(f.Text)) {
		if slices.ContainsFunc(lines, func(line object.Line) bool { return line.Origin == at }) {
			if found, _ := object.Decode(f.Path, lines, role.Namespace); len(found) == 1 && found[0].IsRole() && len(found[0].Rules) == len(role.Rules) {
				return found[0]
			}
		}
	}
	return role
}

// Drop takes permissions out of a role.
func (e Roles) Drop(role *object.Object, drop ruleset.Set) []object.Candidate {
	return e.candidates(role, "Remove "+ruleset.Describe(drop)+" from the role", e.Revise(role, ruleset.Revision{Remove: drop}))
}

// Add puts permissions in a role. With a `when`, they get rules of their own under it; without, they
// join a rule that renders whenever the role does, if one can take them.
func (e Roles) Add(role *object.Object, add ruleset.Set, when string) []object.Candidate {
	title := "Grant " + ruleset.Describe(add) + " in the role"
	if when != "" {
		return e.candidates(role, title+", when "+object.Quote(when), e.NewRules(role, add, when))
	}
	joined := e.Revise(role, ruleset.Revision{Add: add, MayExtend: func(i int) bool { return e.isPlain(role, i) }})
	return e.candidates(role, title, joined, e.NewRules(role, add, ""))
}

// isPlain reports whether a rule lies under no condition but the role's, and holds no action.
func (e Roles) isPlain(role *object.Object, rule int) bool {
	span, key := role.Field("rules").Item(rule).Span(), role.Field("rules").Origin()
	f := e.Sources.File(span.File)
	return len(f.ActionsIn(span)) == 0 && !slices.ContainsFunc(f.Around(span.Line), func(arm *source.Arm) bool {
		return arm.Head.Keyword != "define" && (key.File != span.File || !arm.Holds(key.Line))
	})
}

// NewRules adds rules of their own for some permissions, under a condition if one is given.
func (e Roles) NewRules(role *object.Object, add ruleset.Set, when string) []object.Edit {
	edits := e.Revise(role, ruleset.Revision{Add: add, MayExtend: func(int) bool { return false }})
	if when == "" {
		return edits
	}
	if len(edits) != 1 || edits[0].EndLine >= edits[0].Line {
		return nil
	}
	edits[0].Text = declaration.Guard(when, edits[0].Text)
	return edits
}

// Guard has a role render some of its permissions exactly when a condition holds, within the role's own.
func (e Roles) Guard(role *object.Object, permissions ruleset.Set, when string) []object.Candidate {
	key := role.Field("rules").Origin()
	guarding := source.Guarding{File: e.Sources.File(key.File), When: when, OnlyWider: true, Keep: func(arm *source.Arm) bool { return arm.Holds(key.Line) }}
	whole := true
	for i, rule := range role.Rules {
		own, at := ruleset.Of(rule), role.Field("rules").Item(i)
		part := own.Intersection(permissions)
		field, items := ruleset.Items(rule, part)
		switch {
		case len(part) == 0:
		case at.Origin().File != key.File || (len(items) == 0 && len(part) < len(own)):
			whole = false
		case len(items) == 0:
			guarding.Spans = append(guarding.Spans, at.Span())
		default:
			for _, item := range items {
				guarding.Spans = append(guarding.Spans, at.Field(field).Item(item).Span())
			}
		}
	}
	var candidates []object.Candidate
	if whole && len(guarding.Spans) > 0 {
		for _, way := range guarding.Ways() {
			candidates = append(candidates, e.candidates(role, way.Title, way.Edits)...)
		}
	}
	removal, addition := e.Revise(role, ruleset.Revision{Remove: permissions}), e.NewRules(role, permissions, when)
	if removal == nil || addition == nil {
		return candidates
	}
	title := "Move " + ruleset.Describe(permissions) + " to a rule of its own"
	if when != "" {
		title += ", under " + object.Quote(when)
	}
	return append(candidates, e.candidates(role, title, append(removal, addition...))...)
}
