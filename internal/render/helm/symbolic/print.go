package symbolic

import (
	"slices"
	"strings"
	"text/template/parse"

	"github.com/rbacbot/rbacbot/internal/object"
)

// print notes an action's output on the page.
func (w *walker) print(action parse.Node, value *Expr) {
	w.consume(value)
	depth := len(w.calls)
	if w.page.atLineStart() {
		w.lineAt = w.at
	}
	before := w.page.grants
	defer func() { w.notePiece(value, w.page.grants > before) }()
	if text, isText := value.text(); isText {
		w.page.write(text, depth)
		return
	}
	source, block := printedSource(value)
	w.shapePrinted(source, block, w.page.owner(value), 3)
	if w.page.atLineStart() {
		w.page.lineDepth = depth
		if !w.page.indented && w.page.line == "" && w.page.section != "rules" && w.page.section != "subjects" {
			w.page.position = position{lineDepth: depth, margin: w.page.margin} // it may start a document
		}
	}
	if w.page.section == "kind" {
		w.page.computedKind(value)
		w.page.line += "?"
	}
	if w.page.granting(depth) {
		w.page.grants++
		w.page.yields = true
		w.decisions(value, All(w.conditions...), map[uint64]bool{})
		eachAlias(source, func(path []string) {
			if _, noted := w.found.Printed[action]; !noted && w.page.section != "metadata" {
				w.found.Printed[action] = path
			}
			w.found.Decisions = append(w.found.Decisions, Decision{At: w.at, Outer: All(w.conditions...), Condition: Value(path...), IfFlag: true})
		})
	}
	w.page.line += "?"
}

// shapePrinted notes how the values in a printed expression are used. A choice may print one as text or as YAML.
func (w *walker) shapePrinted(source *Expr, block bool, owner string, depth int) {
	w.shape(source, func(s *Shape) {
		if block {
			s.Block, s.YAMLKey = true, owner
		} else if s.Scalar = true; !s.Block && (w.page.key != w.page.section || w.page.key == "automountServiceAccountToken") {
			s.YAMLKey = w.page.key + " item"
		}
	})
	if source.Op != If || depth == 0 {
		return
	}
	for _, choice := range source.Args[1:] {
		if inner, isBlock := printedSource(choice); isBlock || inner.Op == If || (!block && w.page.naming()) {
			w.shapePrinted(inner, block || isBlock, owner, depth-1)
		}
	}
}

// printedSource looks through the functions that only lay a value out.
func printedSource(e *Expr) (source *Expr, block bool) {
	for e.Op == Call && len(e.Args) > 0 {
		switch e.Name {
		case "toYaml", "toYamlPretty", "toJson", "toPrettyJson":
			block = true
		case "indent", "nindent", "trim", "quote", "squote", "toString":
		default:
			return e, block
		}
		e = e.Args[len(e.Args)-1]
	}
	return e, block
}

// owner returns the key whose value a printed block is: the last one, unless the block stands to the left of it.
func (p *page) owner(block *Expr) string {
	column := len(p.line)
	if width, _ := Number(firstArgument(block)); block.Name == "indent" || block.Name == "nindent" {
		column = int(width)
	}
	if column+p.shift < p.keyColumn {
		return p.section
	}
	return p.key
}

func firstArgument(e *Expr) any {
	if len(e.Args) == 0 {
		return nil
	}
	return e.Args[0].Value
}

// computedKind judges a document by the kinds that the template spells out for it.
// Where a value may give another, the template is still rendered, but its branches are not searched.
func (p *page) computedKind(kind *Expr) {
	var spelled, wanted, open bool
	source, _ := printedSource(kind)
	for pending := []*Expr{source}; len(pending) > 0 && len(pending) < maxUnrolled; pending = pending[1:] {
		switch text, isText := pending[0].text(); {
		case pending[0].Op == If:
			pending = append(pending, pending[0].Args[1:]...)
		case isText:
			spelled, wanted = true, wanted || text == "" || text == "Cluster" || p.wanted(text)
		default:
			open = true
		}
	}
	if p.otherAPI || (spelled && !wanted) {
		p.skipped, p.yields = true, p.yields || (open && !p.otherAPI)
	}
}

// decisions finds the choices between texts that the template spells out. A choice between values, as in a name, is none.
func (w *walker) decisions(e, outer *Expr, seen map[uint64]bool) {
	if seen[e.Hash] {
		return
	}
	seen[e.Hash] = true
	if e.Op != If {
		for _, arg := range e.Args {
			w.decisions(arg, outer, seen)
		}
		for _, key := range object.SortedKeys(e.fields) {
			w.decisions(e.fields[key], outer, seen)
		}
		return
	}
	condition, a, b := e.Args[0], e.Args[1], e.Args[2]
	if structured(a) || structured(b) || (spelledOut(a) && spelledOut(b)) {
		w.found.Decisions = append(w.found.Decisions, Decision{At: w.at, Outer: outer, Condition: condition})
	}
	w.decisions(a, All(outer, condition), seen)
	w.decisions(b, All(outer, Negate(condition)), seen)
}

func spelledOut(e *Expr) bool {
	return e.Op == Literal || (e.Op == If && (e.Args[1].Op == Literal || e.Args[2].Op == Literal) && spelledOut(e.Args[1]) && spelledOut(e.Args[2]))
}

// structured reports whether e holds a collection or lines of YAML that the template wrote.
func structured(e *Expr) bool {
	switch {
	case e.Op == List || e.Op == Dict:
		return len(e.Args)+len(e.fields) > 0
	case e.Name == "append" || e.Name == "prepend" || e.Name == "concat":
		return true
	case e.Name == "concatenate":
		return slices.ContainsFunc(e.Args, structured)
	}
	text, _ := e.text()
	return strings.Contains(text, "\n") && strings.TrimSpace(text) != ""
}
