package source

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Guarding asks for lines of a file to render exactly when a condition holds.
type Guarding struct {
	File  *File
	Spans []object.Span
	When  string // empty for always

	Keep      func(*Arm) bool // the arms that have another job, such as guarding the whole object
	Also      []object.Span   // other lines whose conditions may change along
	OnlyWider bool            // wherever When holds, the lines render already
}

// Way is one set of edits for a Guarding.
type Way struct {
	Title string
	Edits []object.Edit
}

const endLine = "{{- end }}\n"

func ifLine(when string) string { return "{{- if " + when + " }}\n" }

// Ways lists the edits that may do it, the smallest first.
func (g Guarding) Ways() []Way {
	var ways []Way
	for _, strategy := range []func(object.Span, []*Arm) []object.Edit{g.correct, g.wrap, g.carve, g.correctFirstArm} {
		var edits []object.Edit
		for _, span := range g.runs() {
			part := strategy(span, g.armsAround(span))
			if part == nil {
				edits = nil
				break
			}
			edits = append(edits, part...)
		}
		if edits != nil && !slices.ContainsFunc(ways, func(w Way) bool { return slices.Equal(w.Edits, edits) }) {
			ways = append(ways, Way{g.title(edits), edits})
		}
	}
	return ways
}

func (g Guarding) title(edits []object.Edit) string {
	switch {
	case g.When == "":
		return "Render it always, as declared"
	case !slices.ContainsFunc(edits, func(e object.Edit) bool { return e.Text != "" }):
		return "Remove the condition that is not declared"
	}
	return "Render it exactly when " + object.Quote(g.When)
}

func (g Guarding) armsAround(span object.Span) []*Arm {
	return slices.DeleteFunc(g.File.Around(span.Line), g.Keep)
}

// runs joins the spans that have only filler between them.
func (g Guarding) runs() []object.Span {
	var runs []object.Span
	for _, span := range slices.SortedFunc(slices.Values(g.Spans), func(a, b object.Span) int { return a.Line - b.Line }) {
		if last := len(runs) - 1; last >= 0 && g.File.onlyFiller(runs[last].EndLine, span.Line) {
			runs[last].EndLine = max(runs[last].EndLine, span.EndLine)
		} else {
			runs = append(runs, span)
		}
	}
	return runs
}

// correct keeps one `if` with the right condition and drops the others, if those guard nothing else.
func (g Guarding) correct(span object.Span, arms []*Arm) []object.Edit {
	if len(arms) == 0 {
		return g.enclose(span)
	}
	edits := []object.Edit{}
	right := slices.IndexFunc(arms, func(a *Arm) bool { return a.Is(g.When) })
	for i, arm := range arms {
		switch {
		case i == right:
		case !arm.isEditable() || !arm.isSole() || !g.File.holdsOnly(arm, slices.Concat(g.Spans, g.Also)):
			return nil
		case right < 0 && g.When != "" && i == len(arms)-1:
			edits = append(edits, arm.retest(g.File, g.When))
		default:
			edits = append(edits, arm.drop()...)
		}
	}
	return edits
}

func (g Guarding) wrap(span object.Span, _ []*Arm) []object.Edit {
	if !g.OnlyWider {
		return nil
	}
	return g.enclose(span)
}

func (g Guarding) enclose(span object.Span) []object.Edit {
	if g.When == "" {
		return nil
	}
	return []object.Edit{g.File.Insert(span.Line-1, ifLine(g.When)), g.File.Insert(span.EndLine, endLine)}
}

// carve takes the lines out of the innermost arm, which goes on guarding their neighbours.
func (g Guarding) carve(span object.Span, arms []*Arm) []object.Edit {
	if len(arms) == 0 || !arms[len(arms)-1].isEditable() {
		return nil
	}
	f, arm := g.File, arms[len(arms)-1]
	opening, closing := "", ""
	if g.When != "" && !slices.ContainsFunc(arms[:len(arms)-1], func(a *Arm) bool { return a.Is(g.When) }) {
		opening, closing = ifLine(g.When), endLine
	}
	before := f.Insert(span.Line-1, endLine+opening)
	if f.onlyFiller(arm.Open.EndLine, span.Line) {
		if before = Replace(arm.Open.Span, opening); arm.Open != arm.Head {
			before.Text = endLine + opening
		}
	}
	after := f.Insert(span.EndLine, closing+ifLine(Condition([]*Arm{arm})))
	if f.onlyFiller(span.EndLine, arm.Close.Line) && arm.Close == arm.End {
		if closing != "" {
			return []object.Edit{before}
		}
		after = Replace(arm.Close.Span, "")
	}
	return []object.Edit{before, after}
}

// correctFirstArm changes the innermost `if`, whatever else it guards.
func (g Guarding) correctFirstArm(_ object.Span, arms []*Arm) []object.Edit {
	if len(arms) == 0 || g.When == "" {
		return nil
	}
	if arm := arms[len(arms)-1]; arm.isEditable() && arm.Open == arm.Head {
		return []object.Edit{arm.retest(g.File, g.When)}
	}
	return nil
}

func (a *Arm) drop() []object.Edit {
	return []object.Edit{Replace(a.Open.Span, ""), Replace(a.Close.Span, "")}
}

// retest gives an `if` another condition, and keeps its indentation and trim marks.
func (a *Arm) retest(f *File, when string) object.Edit {
	written := strings.Join(f.Slice(a.Open.Span), "\n")
	return Replace(a.Open.Span, strings.Replace(written, a.Open.Text, "if "+when, 1)+"\n")
}

// onlyFiller reports whether nothing but filler lies between two lines.
func (f *File) onlyFiller(after, before int) bool {
	for line := after + 1; line < before; line++ {
		if !f.isFiller(line) {
			return false
		}
	}
	return true
}

// holdsOnly reports whether all that an arm prints comes from the spans.
func (f *File) holdsOnly(arm *Arm, spans []object.Span) bool {
	return f.firstOutside(f.Span(arm.Open.EndLine+1, arm.Close.Line-1), spans) == 0
}

// firstOutside returns the first line of a region that prints something and lies in none of the spans, or 0.
func (f *File) firstOutside(region object.Span, spans []object.Span) int {
	for line := region.Line; line <= region.EndLine; line++ {
		if !Covers(f.origin(line), spans...) && !f.isFiller(line) && f.actionOn(line).Keyword == "" {
			return line
		}
	}
	return 0
}
