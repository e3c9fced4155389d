package tree

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/redact"
)

const patchContext = 3

// Patch returns the unified diff, for `git apply`, that gives the tree's files this content.
// Its context ends before a line that may hold a secret.
func (t *Tree) Patch(files map[string][]byte) string { return t.patch(files, redact.Lines.Public) }

func (t *Tree) patch(files map[string][]byte, shows func(redact.Lines, string, int) bool) string {
	var out strings.Builder
	heading := ""
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content, err := t.ReadFile(name)
		from := patchName("a/" + name)
		if err != nil {
			from = "/dev/null"
		}
		before, after := slices.Collect(strings.Lines(string(content))), slices.Collect(strings.Lines(string(files[name])))
		hunks := diffLines(name, before, after)
		if len(hunks) > 0 {
			fmt.Fprintf(&out, "--- %s\n+++ %s\n", from, patchName("b/"+name))
		}
		// context counts the lines that can be shown, from an index on in one direction.
		context := func(from, step, limit int) (n int) {
			for i := from; n < limit && i >= 0 && i < len(before) && shows(before, name, i); i += step {
				n++
			}
			return n
		}
		for len(hunks) > 0 {
			n := 1
			for n < len(hunks) && hunks[n].Base.Line-hunks[n-1].Base.EndLine-1 <= context(hunks[n-1].Base.EndLine, 1, 2*patchContext) {
				n++
			}
			end := hunks[n-1].Base.EndLine
			lead, trail := context(hunks[0].Base.Line-2, -1, patchContext), context(end, 1, patchContext)
			if trail == 0 && end < len(before) || lead == 0 && hunks[0].Base.Line == 2 && hunks[0].Base.EndLine == 1 {
				heading = redact.WithoutContext
			}
			writeHunks(&out, hunks[:n], lead, trail, before, after)
			hunks = hunks[n:]
		}
	}
	return heading + out.String()
}

// patchName quotes a path as git does where it could break the header.
func patchName(name string) string {
	if escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`, "\r", `\r`).Replace(name); escaped != name {
		return `"` + escaped + `"`
	}
	return name
}

// writeHunks writes hunks whose context lines meet as one.
func writeHunks(out *strings.Builder, hunks []Hunk, lead, trail int, before, after []string) {
	first, last := hunks[0], hunks[len(hunks)-1]
	fmt.Fprintf(out, "@@ -%s +%s @@\n",
		patchRange(first.Base.Line-lead, last.Base.EndLine+trail), patchRange(first.Head.Line-lead, last.Head.EndLine+trail))
	write := func(sign string, lines []string) {
		for _, line := range lines {
			out.WriteString(sign + line)
			if !strings.HasSuffix(line, "\n") {
				out.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
	written := first.Base.Line - 1 - lead
	for _, h := range hunks {
		write(" ", before[written:h.Base.Line-1])
		write("-", before[h.Base.Line-1:h.Base.EndLine])
		write("+", after[h.Head.Line-1:h.Head.EndLine])
		written = h.Base.EndLine
	}
	write(" ", before[written:written+trail])
}

func patchRange(first, last int) string {
	if last < first {
		return fmt.Sprintf("%d,0", last)
	}
	return fmt.Sprintf("%d,%d", first, last-first+1)
}

// Patch returns the unified diff of one file, as a pull request shows it. An archive has none.
func (d *Diff) Patch(file string) string {
	content, _ := d.head.ReadFile(file) // a file that head lacks is empty there
	if slices.Contains(content, 0) {
		return ""
	}
	return d.base.patch(map[string][]byte{file: content}, func(redact.Lines, string, int) bool { return true })
}
