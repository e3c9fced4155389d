package render

import "github.com/rbacbot/rbacbot/internal/object"

// Logic tells from a chart's templates why an object renders as it does. Like all that their walk finds, it is a proposal.
type Logic interface {
	// When returns the conditions under which all the words are printed as they are in a variant. Each
	// is a list of tests that hold there. What a `when` of a declaration cannot say is left out.
	When(v object.Variant, words []Word) [][]Test

	// Inputs returns the values that the word's line prints, and whether it prints anything but fixed text.
	Inputs(v object.Variant, word Word) (paths [][]string, computed bool)

	// Release returns the name and the namespace under which the chart is installed in a variant.
	Release(v object.Variant) (name, namespace string)
}

// Word is a scalar of a rendered object.
type Word struct {
	Object *object.Object
	object.Node
	Counts Extent
}

// Extent says how much of a word's line counts.
type Extent int

// The extents.
const (
	ThisWord  Extent = iota // the word, whatever stands beside it
	AnyWord                 // the line, whatever it says
	WholeLine               // the line, with nothing more and nothing less
	NoNames                 // the word is a rule, and counts only while it has no `resourceNames`
)

// Test is a pipeline that may follow `if` in the chart's root context.
type Test struct {
	Text, Opposite string
	Holds          func(object.Variant) bool
}
