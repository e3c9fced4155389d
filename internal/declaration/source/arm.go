package source

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Arm is the text between an action that opens a block, or an `else`, and the next `else` or `end`.
type Arm struct {
	Open, Close Action
	Head, End   Action   // of the whole block
	Tests       []string // all hold where the arm is taken; an `else` has the negated ones of the arms before it
}

func (f *File) findArms() {
	var blocks [][]*Arm // the arms so far of each open block
	for _, a := range f.Actions {
		switch top := len(blocks) - 1; {
		case a.Keyword == "":
		case a.Keyword != "else" && a.Keyword != "end":
			arm := &Arm{Open: a, Head: a, Tests: []string{a.argument()}}
			f.Arms, blocks = append(f.Arms, arm), append(blocks, []*Arm{arm})
		case top < 0:
		case a.Keyword == "else":
			last := blocks[top][len(blocks[top])-1]
			arm := &Arm{Open: a, Head: last.Head, Tests: slices.Clone(last.Tests)}
			arm.Tests[len(arm.Tests)-1] = "not (" + arm.Tests[len(arm.Tests)-1] + ")"
			if test := a.argument(); test != "" {
				arm.Tests = append(arm.Tests, test)
			}
			last.Close, f.Arms, blocks[top] = a, append(f.Arms, arm), append(blocks[top], arm)
		default:
			blocks[top][len(blocks[top])-1].Close = a
			for _, arm := range blocks[top] {
				arm.End = a
			}
			blocks = blocks[:top]
		}
	}
	f.Arms = slices.DeleteFunc(f.Arms, func(arm *Arm) bool { return arm.End.Line == 0 })
}

// argument returns what follows the keywords, on one line.
func (a Action) argument() string {
	text := strings.TrimSpace(strings.TrimPrefix(a.Text, "else"))
	lines := strings.Split(strings.TrimPrefix(text, keyword.FindString(text)), "\n")
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	return strings.Join(lines, " ")
}

// Holds reports whether a line lies inside the arm.
func (a *Arm) Holds(line int) bool { return a.Open.EndLine < line && line < a.Close.Line }

// Is reports whether the arm's condition is spelled like that one, but for blanks and parentheses.
func (a *Arm) Is(when string) bool { return Alike(Condition([]*Arm{a}), when) }

// Alike reports whether two conditions differ at most in blanks and parentheses.
func Alike(a, b string) bool {
	isSpacing := func(r rune) bool { return strings.ContainsRune(" \t()$", r) }
	return slices.Equal(strings.FieldsFunc(a, isSpacing), strings.FieldsFunc(b, isSpacing))
}

// Related reports whether one condition spells the other out, as `and` and `or` do with their operands.
// Of two that are not, each may hold where the other does not, whether or not a variant shows it.
func Related(a, b string) bool { return strings.Contains(a, b) || strings.Contains(b, a) }

// isEditable reports whether the arm belongs to an `if` and its actions have their lines to themselves.
func (a *Arm) isEditable() bool { return a.Head.Keyword == "if" && a.Open.Alone && a.Close.Alone }

// isSole reports whether the block has no `else`.
func (a *Arm) isSole() bool { return a.Open == a.Head && a.Close == a.End }

// Around returns the arms that hold a line, the outermost first.
func (f *File) Around(line int) []*Arm {
	return slices.DeleteFunc(slices.Clone(f.Arms), func(a *Arm) bool { return !a.Holds(line) })
}

// Condition returns the `when` under which all the arms are taken.
func Condition(arms []*Arm) string {
	var tests []string
	for _, arm := range arms {
		tests = append(tests, arm.Tests...)
	}
	if len(tests) > 1 {
		return "and (" + strings.Join(tests, ") (") + ")"
	}
	return strings.Join(tests, "")
}

// Actions returns the lines that open and close the arms, the innermost first.
func Actions(arms []*Arm) []object.Span {
	var spans []object.Span
	for _, arm := range slices.Backward(arms) {
		spans = append(spans, arm.Open.Span, arm.Close.Span)
	}
	return spans
}

// Joined joins the tests of some arms. A role under `or (A) (B)` adds nothing to its rule under A.
func Joined(arms []*Arm) string {
	var tests []string
	for _, arm := range arms {
		for _, test := range arm.Tests {
			tests = object.AppendNew(slices.DeleteFunc(tests, func(outer string) bool { return isAlternative(test, outer) }), test)
		}
	}
	return Condition([]*Arm{{Tests: tests}})
}

// isAlternative reports whether a test is one of the operands of an `or`.
func isAlternative(test, of string) bool {
	operands, isOr := strings.CutPrefix(of, "or ")
	before, _, found := strings.Cut(operands, "("+test+")")
	return isOr && found && strings.Count(before, "(") == strings.Count(before, ")") && !strings.Contains(before, `"(`)
}
