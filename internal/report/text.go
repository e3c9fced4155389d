package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// style is the parameter of a terminal's colour sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

var levelStyles = map[Level]style{Error: red, Warning: yellow, Note: cyan}

// terminal collects text. Everything from a report goes through paint, which disarms it.
type terminal struct {
	strings.Builder
	colour bool
}

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer, colour bool) error {
	t := &terminal{colour: colour}
	t.table(slices.Concat(r.table()...))
	t.policyTable(r)
	for _, f := range r.NewFindings() {
		t.finding(f)
		t.line()
	}
	for _, sentence := range r.reach(len(r.Deployments)) {
		t.line(t.paint(plain, sentence))
	}
	for _, u := range r.Units {
		for _, gap := range r.shownGaps(u) {
			t.line(t.paint(bold, u.locationOf(gap).String()+":"), t.paint(yellow, "gap:"), t.paint(plain, gap.Reason))
		}
		t.line(t.paint(dim, u.account()))
	}
	if r.Export != nil {
		t.line(t.paint(plain, r.Export.sentence()))
	}
	for _, side := range []object.Follow{object.FollowDeclaration, object.FollowTemplates} {
		if hint := r.fixHint(side); hint != "" {
			t.line(hint)
		}
	}
	verdict := t.paint(green, "Passed:")
	if r.Export.unchecked() {
		verdict = t.paint(yellow, "Not checked:")
	}
	if r.Verdict == Fail {
		verdict = t.paint(red, "Failed:")
	}
	t.line(verdict, strings.TrimSpace(r.Headline()+". "+r.inherited()))
	_, err := io.WriteString(w, t.String())
	return err
}

func (t *terminal) finding(f Finding) {
	t.line(t.paint(bold, f.location().String()+":"), t.paint(levelStyles[f.Level], string(f.Level)+":"),
		t.paint(plain, f.Message), t.paint(dim, "["+f.Rule+"]"))
	if f.Source != "" {
		t.line(t.paint(dim, fmt.Sprintf("%6d |", f.Line)), t.paint(plain, strings.TrimRight(f.Source, "\r\n")))
	}
	if flags := f.Witness.Flags(); flags != "" {
		t.field("witness", flags)
	}
	if len(f.Witness.Forced) > 0 {
		t.field("taken as true", object.QuoteAll(f.Witness.Forced))
	}
	name := "fix"
	for _, fix := range f.Fixes {
		t.field(name, fix.Label())
		t.block(fix.Patch, patchStyle)
		if next := fix.next(); next != "" {
			t.line("   ", t.paint(plain, next))
		}
		name = "or"
	}
	if f.lacksFix() {
		t.field("no fix", f.NoFix)
	}
	for _, option := range f.Options {
		t.field("or", option.Title)
		t.block(option.Text, func(string) style { return plain })
	}
}

func (t *terminal) field(name, text string) {
	t.line(" ", t.paint(bold, name+":"), t.paint(plain, text))
}

func (t *terminal) block(text string, styleOf func(line string) style) {
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "diff --git ") { // the next lines name the file again
			t.line("   ", t.paint(styleOf(line), strings.TrimRight(line, "\r\n")))
		}
	}
}

func patchStyle(line string) style {
	switch {
	case strings.HasPrefix(line, "--- "), strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "@@"):
		return dim
	case strings.HasPrefix(line, "-"):
		return red
	case strings.HasPrefix(line, "+"):
		return green
	}
	return plain
}

// line prints a line that a workflow's runner would not take for a command.
func (t *terminal) line(parts ...string) {
	text := strings.ReplaceAll(strings.Join(parts, " "), "##[", `##\[`)
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		text = strings.Replace(text, "::", `\::`, 1)
	}
	t.WriteString(text + "\n")
}

func (t *terminal) paint(s style, text string) string {
	text = object.Printable(strings.ReplaceAll(text, "\t", "    "))
	if !t.colour || s == plain {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}
