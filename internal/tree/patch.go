package tree

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/redact"
)

const patchContext = 3

// Patch returns the unified diff, for `git apply`, that gives the tree's files this content.
// Its context ends before a line that may hold a secret.
func (t *Tree) Patch(files map[string][]byte) string {
	var out strings.Builder
	heading := ""
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content, err := t.ReadFile(name)
		from := patchName("a/" + name)
		if err != nil {
			from = "/dev/null"
		}
		for i, p := range passages(name, content, files[name], redact.Lines.Public) {
			if i == 0 {
				fmt.Fprintf(&out, "--- %s\n+++ %s\n", from, patchName("b/"+name))
			}
			if p.lacksContext {
				heading = redact.WithoutContext
			}
			fmt.Fprintf(&out, "@@ -%s +%s @@\n", patchRange(p.Base), patchRange(p.Head))
			for _, line := range p.lines {
				if out.WriteString(line); !strings.HasSuffix(line, "\n") {
					out.WriteString("\n\\ No newline at end of file\n")
				}
			}
		}
	}
	return heading + out.String()
}

// passage is some hunks whose context lines meet, with that context.
type passage struct {
	Hunk
	lines        []string // each after its sign
	lacksContext bool     // git would look for it at an end of the file
}

// passages compares two versions of a file. Only lines for which shows holds serve as context.
func passages(name string, old, now []byte, shows func(redact.Lines, string, int) bool) (all []passage) {
	before, after := slices.Collect(strings.Lines(string(old))), slices.Collect(strings.Lines(string(now)))
	// context counts the lines that can be shown, from an index on in one direction.
	context := func(from, step, limit int) (n int) {
		for i := from; n < limit && i >= 0 && i < len(before) && shows(before, name, i); i += step {
			n++
		}
		return n
	}
	for hunks := diffLines(name, before, after); len(hunks) > 0; {
		n := 1
		for n < len(hunks) && hunks[n].Base.Line-hunks[n-1].Base.EndLine-1 <= context(hunks[n-1].Base.EndLine, 1, 2*patchContext) {
			n++
		}
		first, last := hunks[0], hunks[n-1]
		lead, trail := context(first.Base.Line-2, -1, patchContext), context(last.Base.EndLine, 1, patchContext)
		p := passage{lacksContext: trail == 0 && last.Base.EndLine < len(before) || lead == 0 && first.Base.Line == 2 && first.Base.EndLine == 1}
		p.Base.Line, p.Base.EndLine = first.Base.Line-lead, last.Base.EndLine+trail
		p.Head.Line, p.Head.EndLine = first.Head.Line-lead, last.Head.EndLine+trail
		add := func(sign string, lines []string) {
			for _, line := range lines {
				p.lines = append(p.lines, sign+line)
			}
		}
		added := p.Base.Line - 1
		for _, h := range hunks[:n] {
			add(" ", before[added:h.Base.Line-1])
			add("-", before[h.Base.Line-1:h.Base.EndLine])
			add("+", after[h.Head.Line-1:h.Head.EndLine])
			added = h.Base.EndLine
		}
		add(" ", before[added:p.Base.EndLine])
		all, hunks = append(all, p), hunks[n:]
	}
	return all
}

// patchName quotes a path as git does where it could break the header.
func patchName(name string) string {
	if escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`, "\r", `\r`).Replace(name); escaped != name {
		return `"` + escaped + `"`
	}
	return name
}

func patchRange(s object.Span) string {
	return fmt.Sprintf("%d,%d", min(s.Line, s.EndLine), s.EndLine-s.Line+1)
}
