package tree

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const patchContext = 3

// Patch returns the unified diff, for `git apply`, that gives the tree's files this content.
func (t *Tree) Patch(files map[string][]byte) string {
	var out strings.Builder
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
		for len(hunks) > 0 {
			n := 1
			for n < len(hunks) && hunks[n].Base.Line-hunks[n-1].Base.EndLine-1 <= 2*patchContext {
				n++
			}
			writeHunks(&out, hunks[:n], before, after)
			hunks = hunks[n:]
		}
	}
	return out.String()
}

// patchName quotes a path as git does where it could break the header.
func patchName(name string) string {
	if escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`, "\r", `\r`).Replace(name); escaped != name {
		return `"` + escaped + `"`
	}
	return name
}

// writeHunks writes hunks whose context lines meet as one.
func writeHunks(out *strings.Builder, hunks []Hunk, before, after []string) {
	first, last := hunks[0], hunks[len(hunks)-1]
	lead, trail := min(patchContext, first.Base.Line-1), min(patchContext, len(before)-last.Base.EndLine)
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

// Patch returns the unified diff of one file. An archive has none.
func (d *Diff) Patch(file string) string {
	content, _ := d.head.ReadFile(file) // a file that head lacks is empty there
	if slices.Contains(content, 0) {
		return ""
	}
	return d.base.Patch(map[string][]byte{file: content})
}
