package unseen

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
)

var (
	rbacText   = regexp.MustCompile(`\bkind["']?\s*[:=]\s*["']?(Cluster)?Role(Binding)?\b|\b(roleRef|apiGroups|verbs)["']?\+?\s*[:=]`)
	blockStart = regexp.MustCompile(`^(---|\{\{-?\s*define\b)`)
	filler     = regexp.MustCompile(`^\s*(#.*|//.*|\{\{-?\s*/\*.*\*/\s*-?\}\})?$`)
)

// Change is the difference between two trees.
type Change struct {
	Base, Head *tree.Tree
	*tree.Diff
}

// RBACIn returns a line at which the change seems to alter RBAC in one of the files, none of which was rendered.
func (c Change) RBACIn(files []string) (at object.Origin, found bool) {
	for _, name := range files {
		if !c.Touches(name) || path.Ext(name) == ".md" {
			continue
		}
		before, _ := c.Base.ReadFile(name) // a file that one side lacks is empty there
		after, _ := c.Head.ReadFile(name)
		if slices.Contains(before, 0) || slices.Contains(after, 0) {
			continue // an archive has no lines
		}
		was, is := tree.Lines(before), tree.Lines(after)
		if old, now, areValues := valuesOf(name, before, after); areValues {
			if keys, found := ChangedRBAC(old, now); found {
				return c.LineOf(name, keys), true
			}
			continue
		}
		for _, h := range c.Hunks(name) {
			if altersRBAC(was, h.Base) || altersRBAC(is, h.Head) {
				return within(h.Head.Start(), is), true
			}
		}
	}
	return at, false
}

// valuesOf reads both versions of a file that holds values, not objects or a template.
func valuesOf(name string, before, after []byte) (old, now map[string]any, areValues bool) {
	areValues = !strings.Contains("/"+name, "/templates/") && yaml.Unmarshal(before, &old) == nil && yaml.Unmarshal(after, &now) == nil
	return old, now, areValues && old["apiVersion"] == nil && now["apiVersion"] == nil
}

// altersRBAC reports whether changed lines say something, in a document or a helper that shows RBAC.
func altersRBAC(lines []string, changed object.Span) bool {
	first, end := changed.Line-1, changed.EndLine
	if !slices.ContainsFunc(lines[first:end], func(line string) bool { return !filler.MatchString(line) }) {
		return false
	}
	for first > 0 && !blockStart.MatchString(lines[first]) {
		first--
	}
	for end < len(lines) && !blockStart.MatchString(lines[end]) {
		end++
	}
	return slices.ContainsFunc(lines[first:end], rbacText.MatchString)
}

// LineOf returns the changed line of a file that names the deepest of the keys, or else its first changed line.
func (c Change) LineOf(name string, keys []string) object.Origin {
	data, _ := c.Head.ReadFile(name) // a file that head lacks has only a first line
	lines, hunks := tree.Lines(data), c.Hunks(name)
	for _, key := range slices.Backward(keys) {
		for _, h := range hunks {
			if i := slices.IndexFunc(lines[h.Head.Line-1:min(h.Head.EndLine, len(lines))], func(line string) bool { return strings.Contains(line, key) }); i >= 0 {
				return object.Origin{File: name, Line: h.Head.Line + i}
			}
		}
	}
	if len(hunks) == 0 {
		return object.Origin{File: name, Line: 1}
	}
	return within(hunks[0].Head.Start(), lines)
}

// within moves the place of lines that were cut from a file's end to its last line.
func within(at object.Origin, lines []string) object.Origin {
	at.Line = max(1, min(at.Line, len(lines)))
	return at
}

var (
	action = regexp.MustCompile(`\{\{.*?\}\}`)
	word   = regexp.MustCompile(`[\w*][\w*./-]*`)
)

// NewGrant returns a changed line that prints into one of the roles or bindings, with a word that the lines which it
// replaces lack. That tells a grant from the repair of a template whose base cannot be compared with it.
func (c Change) NewGrant(objects []*object.Object) (at object.Origin, found bool) {
	words := func(files *tree.Tree, span object.Span) []string {
		data, _ := files.ReadFile(span.File) // a file that the base lacks is empty there
		if lines := tree.Lines(data); span.EndLine <= len(lines) {
			return word.FindAllString(action.ReplaceAllString(strings.Join(lines[span.Line-1:span.EndLine], "\n"), " "), -1)
		}
		return nil
	}
	for _, o := range objects {
		if !o.IsRole() && !o.IsBinding() {
			continue
		}
		for _, field := range []string{"rules", "aggregationRule", "roleRef", "subjects"} {
			place := o.Field(field)
			for _, h := range c.Hunks(place.Origin().File) {
				lines := place.Span()
				lines.Line, lines.EndLine = max(lines.Line, h.Head.Line), min(lines.EndLine, h.Head.EndLine)
				if place.Node == nil || lines.Line > lines.EndLine {
					continue
				}
				if old := words(c.Base, h.Base); slices.ContainsFunc(words(c.Head, lines), func(w string) bool { return !slices.Contains(old, w) }) {
					return lines.Start(), true
				}
			}
		}
	}
	return at, false
}
