package rbacrules

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/declaration/held"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules/risk"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// replacement puts another text in place of the scalar at a path, or of its key.
type replacement struct {
	path   yamlfile.Path
	text   string
	key    string // the key to replace, if not the value
	widens bool
}

func (c *checker) repairs(o *object.Object, f fault, settles []string) []object.Repair {
	candidate, found := c.addNamespace(o, f)
	switch {
	case f.fix != nil:
		candidate, found = c.correctLine(o, f)
	case f.move != nil:
		candidate, found = c.split(o, *f.move, place(o, f.path).Origin())
	case f.rule == AggregatedRules:
		candidate, found = c.dropEmptyRules(o)
	}
	if !found {
		return nil
	}
	candidate.Settles = settles
	fields := []string{fieldName(f.path[:1])}
	switch {
	case f.fix != nil && f.fix.key != "" && len(f.path) <= 2:
		fields = nil // the key that goes and the one that comes
	case fields[0] == "metadata":
		fields = []string{fieldName(f.path[:2])}
	}
	for _, id := range sameLines(c.side.Renders, place(o, f.path).Origin()) {
		candidate.Changes = append(candidate.Changes, object.Scope{ID: id, Fields: fields})
	}
	// What is mended starts to grant what its author meant, and that may be a risk.
	for _, rule := range risk.Checks[0].Rules {
		candidate.Leaves = append(candidate.Leaves, rule.ID)
	}
	return []object.Repair{{Widens: f.rule == SubjectNamespace || f.move != nil || (f.fix != nil && f.fix.widens), Candidates: []object.Candidate{candidate}}}
}

// correctLine edits the one source line, since a template is no YAML that could be edited as a whole. It takes the line's other typos along.
func (c *checker) correctLine(o *object.Object, f fault) (object.Candidate, bool) {
	at := place(o, f.fix.path).Origin()
	typos, line := c.typos[at], c.sources.line(at)
	if habit := c.habit(typo{role: o, fix: f.fix}); slices.Contains(habit, at) {
		candidate := object.Candidate{Title: "Correct these " + object.Count(len(habit), "line")}
		for _, other := range habit {
			candidate.Edits = append(candidate.Edits, c.correct(other, c.typos[other]).Edits...)
		}
		return candidate, true
	}
	if _, _, found := replace(line, o, *f.fix); !found {
		return object.Candidate{}, false
	}
	if !slices.ContainsFunc(typos, func(t typo) bool { return t.fix == f.fix }) {
		typos = []typo{{role: o, fix: f.fix}}
	}
	return c.correct(at, typos), true
}

// maxApart is the most lines of a role whose typos each get a comment and a proof. More are a habit, and share both.
const maxApart = 4

// habit returns the lines of a typo's role that have one, if they are many.
func (c *checker) habit(t typo) (lines []object.Origin) {
	for at, typos := range c.typos {
		if typos[0].role.ID == t.role.ID {
			lines = append(lines, at)
		}
	}
	if len(lines) <= maxApart {
		return nil
	}
	slices.SortFunc(lines, func(a, b object.Origin) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	return lines
}

func (c *checker) correct(at object.Origin, typos []typo) object.Candidate {
	line := c.sources.line(at)
	corrected, words := line, []string{}
	for _, t := range typos {
		if next, word, found := replace(corrected, t.role, *t.fix); found {
			corrected, words = next, append(words, word)
		}
	}
	return object.Candidate{Title: "Write " + object.QuoteAll(words), Edits: yamledit.Replace(at.File, at.Line, []string{line}, []string{corrected})}
}

// move takes some resources of a rule to their own groups.
type move struct {
	from rbacv1.PolicyRule
	to   []rbacv1.PolicyRule
}

// split gives the resources that a rule lists under the wrong group a rule of their own, unless they lie under a condition that it would lack.
func (c *checker) split(role *object.Object, m move, at object.Origin) (object.Candidate, bool) {
	key := role.Field("rules").Origin()
	if at.File != key.File || slices.ContainsFunc(c.sources.File(at.File).Around(at.Line), func(arm *source.Arm) bool { return !arm.Holds(key.Line) }) {
		return object.Candidate{}, false
	}
	revision := ruleset.Revision{Remove: ruleset.Of(m.from), Add: ruleset.Of(m.to...), MayExtend: func(int) bool { return false }}
	edits := held.Roles{Sources: c.sources.Set, Renders: c.side.Renders}.Revise(role, revision)
	return object.Candidate{Title: "Move " + object.QuoteAll(m.from.Resources) + " to the right group, in a separate rule", Edits: edits}, len(edits) > 0
}

// replace returns a line with a replacement made, and the word as it is written there.
func replace(line string, o *object.Object, r replacement) (edited, word string, found bool) {
	at := place(o, r.path)
	old, written := r.key+":", r.text+":"
	if r.key == "" {
		if at.Node == nil || at.Node.Kind != yaml.ScalarNode {
			return "", "", false
		}
		old, written = spell(at.Node, r.text)
	}
	start := tokenIndex(line, old)
	if start < 0 {
		return "", "", false
	}
	rest := line[start+len(old):]
	if r.key != "" && r.text == "resourceNames" && at.Node.Kind == yaml.ScalarNode {
		value, comment, hasComment := strings.Cut(rest, " #")
		if rest = " [" + strings.TrimSpace(value) + "]"; hasComment {
			rest += " #" + comment
		}
	}
	return line[:start] + written + rest, strings.TrimSuffix(written, ":"), true
}

// spell returns a scalar as it is written, and the text in the same quotes, or in those that it needs.
func spell(scalar *yaml.Node, text string) (old, written string) {
	switch {
	case scalar.Style == yaml.SingleQuotedStyle:
		return "'" + scalar.Value + "'", "'" + text + "'"
	case scalar.Style == yaml.DoubleQuotedStyle:
		return strconv.Quote(scalar.Value), strconv.Quote(text)
	case text == "" || text == scalar.Value || scalar.Tag != "!!str":
		return scalar.Value, strconv.Quote(text)
	}
	return scalar.Value, text
}

// tokenIndex returns where the text first stands as a whole token of a YAML line, or -1.
func tokenIndex(line, token string) int {
	padded := " " + line + " "
	for i := 1; token != "" && i+len(token) < len(padded); i++ {
		if strings.HasPrefix(padded[i:], token) && strings.ContainsAny(padded[i-1:i], " \t[{,") && strings.ContainsAny(padded[i+len(token):][:1], " \t]},") {
			return i - 1
		}
	}
	return -1
}

// addNamespace gives a subject the namespace of the account of that name, where a chart creates it in the release's.
func (c *checker) addNamespace(o *object.Object, f fault) (object.Candidate, bool) {
	if fieldName(f.path) != "subjects.namespace" || place(o, f.path).Node != nil || !c.side.Unit.HasReleaseNamespace() {
		return object.Candidate{}, false
	}
	name := place(o, f.path[:2]).Field("name")
	line := c.sources.line(name.Origin())
	indent := len(line) - len(strings.TrimLeft(line, " -"))
	if name.Node == nil || !strings.HasPrefix(line[indent:], "name:") || !c.createsInRelease(name.Node.Value) {
		return object.Candidate{}, false
	}
	added := strings.Repeat(" ", indent) + "namespace: {{ $.Release.Namespace }}"
	return object.Candidate{
		Title: "Add the release's namespace",
		Edits: yamledit.Replace(name.Origin().File, name.Origin().Line, []string{line}, []string{line, added}),
	}, true
}

func (c *checker) createsInRelease(account string) bool {
	return slices.ContainsFunc(c.side.Renders, func(render *object.Render) bool {
		return slices.ContainsFunc(render.Objects, func(o *object.Object) bool {
			if o.Kind != object.ServiceAccount || o.Name != account {
				return false
			}
			namespace := o.Field("metadata", "namespace")
			return namespace.Node == nil || strings.Contains(c.sources.line(namespace.Origin()), ".Release.Namespace")
		})
	})
}

// sameLines returns the objects to which a source line contributes, in any variant.
func sameLines(renders []*object.Render, origin object.Origin) []object.ID {
	var ids []object.ID
	for _, render := range renders {
		for _, o := range render.Objects {
			if !slices.Contains(ids, o.ID) && slices.ContainsFunc(o.Lines, func(line object.Line) bool { return line.Origin == origin }) {
				ids = append(ids, o.ID)
			}
		}
	}
	return ids
}
