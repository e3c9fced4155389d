package bounds

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
)

// term is a condition under which a right is granted: all its tests hold.
type term struct {
	tests    []string
	optional bool // it need not be granted then
}

// String returns it as a `when`.
func (t term) String() string {
	if len(t.tests) < 2 {
		return strings.Join(t.tests, "")
	}
	words := []string{"and"}
	for _, test := range t.tests {
		words = append(words, symbolic.Operand(test))
	}
	return strings.Join(words, " ")
}

// within reports whether all its tests are among the other's, so that it holds whenever that does.
func (t term) within(other term) bool {
	return !slices.ContainsFunc(t.tests, func(test string) bool { return !slices.Contains(other.tests, test) })
}

func (t term) equal(other term) bool {
	return t.optional == other.optional && t.within(other) && other.within(t)
}

func (t term) without(other term) term {
	t.tests = slices.DeleteFunc(slices.Clone(t.tests), func(test string) bool { return slices.Contains(other.tests, test) })
	t.optional = t.optional && !other.optional
	return t
}

// splitCondition returns the operands of a condition's `and`, at any depth.
func splitCondition(text string) (tests []string) {
	tree := parse.New("when")
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse("{{ "+text+" }}", "", "", map[string]*parse.Tree{}); err != nil || len(tree.Root.Nodes) != 1 {
		return nil // there is none, or it is reported as invalid
	}
	var split func(node parse.Node)
	split = func(node parse.Node) {
		switch pipe, isPipe := node.(*parse.PipeNode); {
		case !isPipe || len(pipe.Cmds) != 1:
			tests = append(tests, node.String())
		case len(pipe.Cmds[0].Args) == 1:
			split(pipe.Cmds[0].Args[0])
		case pipe.Cmds[0].Args[0].String() == "and":
			for _, arg := range pipe.Cmds[0].Args[1:] {
				split(arg)
			}
		default:
			tests = append(tests, node.String())
		}
	}
	if action, isAction := tree.Root.Nodes[0].(*parse.ActionNode); isAction {
		split(action.Pipe)
	}
	return tests
}

var (
	quoted    = regexp.MustCompile("\"(\\\\.|[^\"\\\\])*\"|`[^`]*`")
	entangled = regexp.MustCompile(`(^|[\s(|])(include|tpl|lookup|fail|required|set|unset|(must)?[mM]erge(Overwrite)?)([\s)|]|$)|(^|[\s(|$])\.Files\b|:=`)
)

// checkCondition refuses what would let a change to the chart alone change the meaning of the declaration, or the reverse.
func checkCondition(text string) error {
	if text == "" {
		return nil
	}
	if entangled.MatchString(quoted.ReplaceAllString(text, `""`)) {
		return errors.New("may only test `.Values`, `.Capabilities` and `.Release`; write out what the helper or the variable stands for, and change no value")
	}
	return declaration.CheckCondition(text)
}

// way is a term whose tests can be tried in a variant.
type way []render.Test

func (w way) term() (t term) {
	for _, test := range w {
		t.tests = append(t.tests, test.Text)
	}
	return t
}

// simplest returns fewer and shorter ways, of which one holds exactly where one of these does.
func simplest(ways []way) []way {
	for i, a := range ways {
		for j, b := range ways {
			apart := slices.DeleteFunc(slices.Clone(a), func(test render.Test) bool { return slices.Contains(b.term().tests, test.Text) })
			if i != j && len(apart) == 0 {
				return simplest(slices.Delete(ways, j, j+1))
			}
			// Where b's test fails, a holds.
			if k := slices.IndexFunc(b, func(test render.Test) bool { return len(apart) == 1 && test.Text == apart[0].Opposite }); k >= 0 {
				ways[j] = slices.Delete(slices.Clone(b), k, k+1)
				return simplest(ways)
			}
		}
	}
	return ways
}
