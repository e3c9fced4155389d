package unit

import (
	"bytes"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// The patterns allow for JSON, HCL, Jsonnet, and any of them escaped in a string.
const assigned = `["'\\]*\s*[:=]\s*["'\\]*`

var (
	grantKind    = regexp.MustCompile(`kind` + assigned + `(Cluster)?Role(Binding)?(List)?\b`)
	grantVersion = regexp.MustCompile(`apiVersion` + assigned + `rbac\.authorization\.k8s\.io`)
	grantBody    = regexp.MustCompile(`(rules|roleRef|subjects|aggregationRule)` + assigned)
	groupVersion = regexp.MustCompile(`apiVersion` + assigned + `([\w.-]+)/`)
	blockHeader  = regexp.MustCompile(`[:-]\s+([!&]\S+\s+)?[|>][-+\d]*\s*(#.*)?$`)
	directive    = regexp.MustCompile(`^(\{\{|\{%|\{#|<%|[%$]\{|#|//|$)`)
)

// Grant is the text of a role or a binding. It is found by layout alone, so it may lie in any language, template or string.
type Grant struct {
	Line, EndLine int
	At            int // the line that names its type
	Text          string
	Nested        bool // in something else
	IsRule        bool // it is one policy rule, with no role around it

	encoded bool // in base64
	source  *source
	first   int // its first row
	column  int // of its keys
}

// source is a text in rows. A lone CR ends a row, as in YAML, but not a line, as in Git.
type source struct {
	text string
	rows []row
}

type row struct {
	offset, line int
	content      string // from its first key
	indent, keys int    // the columns of its first character, and of that after any list dashes
	afterLF      bool
}

func (r row) isSeparator() bool {
	return r.indent == 0 && r.keys == 0 && (strings.HasPrefix(r.content, "---") || strings.HasPrefix(r.content, "..."))
}

// isFiller reports whether a row says nothing about the layout.
func (r row) isFiller() bool {
	return r.indent == r.keys && (r.content == "" || (strings.ContainsAny(r.content[:1], "{<%$#/") && directive.MatchString(r.content)))
}

func newSource(text string) *source {
	s, offset, number := &source{text: text}, 0, 0
	for line := range strings.Lines(text) {
		number++
		at := offset
		for part := range strings.SplitSeq(strings.TrimRight(line, "\r\n"), "\r") {
			content := strings.TrimLeft(part, " \t")
			indent := len(part) - len(content)
			for strings.HasPrefix(content, "- ") {
				content = strings.TrimLeft(content[1:], " ")
			}
			s.rows = append(s.rows, row{offset: at, line: number, content: content, indent: indent, keys: len(part) - len(content), afterLF: at == offset})
			at += len(part) + 1
		}
		offset += len(line)
	}
	return s
}

func (s *source) rowAt(offset int) int {
	return sort.Search(len(s.rows), func(i int) bool { return s.rows[i].offset > offset }) - 1
}

// block returns the first and last rows of the mapping that has a key in a row.
func (s *source) block(at int) (first, last int) {
	column := s.rows[at].keys
	// A row with a list's dash before its key is the first.
	for first = at; first > 0 && (s.rows[first].isFiller() || s.rows[first].indent >= column); first-- {
		if r := s.rows[first-1]; r.isSeparator() || (!r.isFiller() && r.keys < column) {
			break
		}
	}
	for last = at; last+1 < len(s.rows); last++ {
		if r := s.rows[last+1]; r.isSeparator() || (!r.isFiller() && r.indent < column) {
			break
		}
	}
	return first, last
}

// braces returns, for each of the sorted offsets, those of the innermost braces around it, or zeros.
func braces(text string, offsets []int) [][2]int {
	type open struct{ at, inside int }
	var stack []open
	var waiting []int
	around, next := make([][2]int, len(offsets)), 0
	for i := range len(text) {
		if next < len(offsets) && offsets[next] == i {
			waiting, next = append(waiting, next), next+1
		}
		switch {
		case text[i] == '{':
			stack = append(stack, open{i, len(waiting)})
		case text[i] == '}' && len(stack) > 0:
			top := stack[len(stack)-1]
			for _, n := range waiting[top.inside:] {
				around[n] = [2]int{top.at, i + 1}
			}
			stack, waiting = stack[:len(stack)-1], waiting[:top.inside]
		}
	}
	return around
}

// Grants finds the roles and bindings in a text. A reference to one has no rules or subjects, and is none.
func Grants(text []byte) []Grant {
	if !bytes.Contains(text, []byte("Role")) && !bytes.Contains(text, []byte("rbac.authorization")) {
		return nil
	}
	var signs []int
	for _, match := range slices.Concat(grantKind.FindAllIndex(text, -1), grantVersion.FindAllIndex(text, -1)) {
		signs = append(signs, match[0])
	}
	if len(signs) == 0 {
		return nil
	}
	slices.Sort(signs)
	s := newSource(string(text))
	around := braces(s.text, signs)
	var grants []Grant
	judged, covered := map[int]int{}, 0 // up to which offset: by column, and within a grant
	for i, sign := range signs {
		at := s.rowAt(sign)
		r := s.rows[at]
		from, to, column := r.offset, r.offset+r.keys+len(r.content), -1
		leads := sign-r.offset-r.keys <= 1 && r.content[0] != '{'
		switch {
		case sign < covered || strings.HasPrefix(r.content, "#") || (leads && sign < judged[r.keys]):
			continue
		case leads:
			first, last := s.block(at)
			from, to, column = s.rows[first].offset, len(s.text), r.keys
			if last+1 < len(s.rows) {
				to = s.rows[last+1].offset
			}
		case around[i][1] > 0:
			from, to = around[i][0], around[i][1]
			column = -1 - from
		}
		if judged[column] == to {
			continue
		}
		if judged[column] = to; !isGrant(s.text[from:to]) {
			continue
		}
		g := Grant{At: r.line, Text: s.text[from:to], source: s, first: s.rowAt(from), column: column}
		if g.Nested = column > 0; !leads {
			g.column = s.rows[g.first].keys + 1
			g.Nested = from > s.rows[g.first].offset || around[i][1] == 0
		}
		g.Line, g.EndLine, covered = s.rows[g.first].line, s.rows[s.rowAt(to-1)].line, to
		for i := g.first - 1; column == 0 && i >= 0 && (s.rows[i].isFiller() || s.rows[i].isSeparator()); i-- {
			g.Line = s.rows[i].line // a condition may stand before the dashes
		}
		for len(grants) > 0 && grants[len(grants)-1].first > g.first {
			grants = grants[:len(grants)-1] // a copy in its own annotations
		}
		grants = append(grants, g)
	}
	return grants
}

// isGrant passes over references, and the kinds of the same name that other APIs have.
func isGrant(text string) bool {
	if !grantBody.MatchString(text) {
		return false
	}
	if group := groupVersion.FindStringSubmatch(text); group != nil && !grantVersion.MatchString(text) {
		return group[1] == "authorization.openshift.io"
	}
	return strings.Contains(text, "rbac.authorization") || strings.Contains(text, "verbs") || strings.Contains(text, "roleRef")
}

// holders returns the rows of the keys that it lies under, the innermost first.
func (g Grant) holders() []int {
	var found []int
	rows, column := g.source.rows, g.column
	for i := g.first; i >= 0 && column > 0 && !rows[i].isSeparator(); i-- {
		if r := rows[i]; !r.isFiller() && r.keys < column {
			found, column = append(found, i), r.keys
		}
	}
	return found
}

// Field returns the top-level key of the document that it lies under, or "".
func (g Grant) Field() string {
	for _, i := range g.holders() {
		if r := g.source.rows[i]; r.keys == 0 {
			key, _, _ := strings.Cut(r.content, ":")
			return strings.Trim(key, `"'{[ `)
		}
	}
	return ""
}

// InString reports whether it lies in a string of a YAML document.
func (g Grant) InString() bool {
	return g.encoded || strings.Contains(g.Text, `\"kind\"`) || strings.Contains(g.Text, `\nkind`) ||
		slices.ContainsFunc(g.holders(), func(i int) bool { return blockHeader.MatchString("- " + g.source.rows[i].content) })
}

// IsDescription reports whether it only says what to look for, or what must not exist.
func (g Grant) IsDescription() bool {
	return slices.ContainsFunc(g.holders(), func(i int) bool {
		key, _, _ := strings.Cut(g.source.rows[i].content, ":")
		if key = strings.Trim(key, `"'`); key != "objectDefinition" {
			return object.Describes(key)
		}
		first, last := g.source.block(i)
		return slices.ContainsFunc(g.source.rows[first:last+1], func(r row) bool {
			return r.keys == g.source.rows[i].keys && strings.Contains(strings.ToLower(r.content), object.MustNotHave)
		})
	})
}

var onlyInforms = regexp.MustCompile(`(?im)remediationAction["']?:\s*["']?inform|^\s*disabled: true`)

// OnlyInforms reports whether its text has a policy that is not enforced.
func (g Grant) OnlyInforms() bool { return onlyInforms.MatchString(g.source.text) }

// IsDropped reports whether it follows another document with no line of `---` between them,
// as after `...` or where lines end in CR alone. Helm, kustomize and kubectl then read only the first.
func (g Grant) IsDropped() bool {
	parted := false
	for _, r := range slices.Backward(g.source.rows[:g.first]) {
		switch {
		case r.isSeparator() && r.afterLF && r.content[0] == '-':
			return false
		case r.isSeparator():
			parted = true
		case parted && !r.isFiller():
			return true
		}
	}
	return false
}
