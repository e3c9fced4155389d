package rbacrules

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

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

func (c *checker) repairs(o *object.Object, f fault) []object.Repair {
	candidate, found := c.addNamespace(o, f)
	switch {
	case f.fix != nil:
		candidate, found = c.replace(o, *f.fix)
	case f.rule == AggregatedRules:
		candidate, found = c.dropEmptyRules(o)
	}
	if !found {
		return nil
	}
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
	return []object.Repair{{Widens: f.rule == SubjectNamespace || (f.fix != nil && f.fix.widens), Candidates: []object.Candidate{candidate}}}
}

// replace edits the one source line, since a template is no YAML that could be edited as a whole.
func (c *checker) replace(o *object.Object, r replacement) (object.Candidate, bool) {
	at := place(o, r.path)
	line := c.sources.line(at.Origin())
	old, written := r.key+":", r.text+":"
	if r.key == "" {
		if at.Node == nil || at.Node.Kind != yaml.ScalarNode {
			return object.Candidate{}, false
		}
		old, written = spell(at.Node, r.text)
	}
	start := tokenIndex(line, old)
	if start < 0 {
		return object.Candidate{}, false
	}
	rest := line[start+len(old):]
	if r.key != "" && r.text == "resourceNames" && at.Node.Kind == yaml.ScalarNode {
		value, comment, hasComment := strings.Cut(rest, " #")
		if rest = " [" + strings.TrimSpace(value) + "]"; hasComment {
			rest += " #" + comment
		}
	}
	return object.Candidate{
		Title: "Write " + object.Quote(strings.TrimSuffix(written, ":")),
		Edits: yamledit.Replace(at.Origin().File, at.Origin().Line, []string{line}, []string{line[:start] + written + rest}),
	}, true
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
