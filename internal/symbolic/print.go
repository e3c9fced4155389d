package symbolic

import (
	"slices"
	"strings"
	"text/template/parse"
)

// print notes an action's output on the page.
func (w *walker) print(action parse.Node, value *Expr) {
	w.consume(value)
	depth := len(w.calls)
	if text, isText := value.text(); isText {
		w.page.write(text, depth)
		return
	}
	source, block := printedSource(value)
	w.shape(source, func(s *Shape) {
		if block {
			s.Block, s.YAMLKey = true, w.page.key
		} else if s.Scalar = true; w.page.key != w.page.section || w.page.key == "automountServiceAccountToken" {
			s.YAMLKey = w.page.key + " item"
		}
	})
	if w.page.atLineStart() {
		w.page.lineDepth = depth
		if !w.page.indented && w.page.line == "" && w.page.section != "rules" && w.page.section != "subjects" {
			w.page.position = position{lineDepth: depth, margin: w.page.margin} // it may start a document
		}
	}
	if w.page.section == "kind" && neverWanted(value, w.page.wanted) {
		w.page.skipped = true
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

// neverWanted reports whether a computed kind is one of some literals, none of them wanted.
func neverWanted(kind *Expr, wanted func(string) bool) bool {
	kind, _ = printedSource(kind)
	if kind.Op == If {
		return neverWanted(kind.Args[1], wanted) && neverWanted(kind.Args[2], wanted)
	}
	text, isText := kind.text()
	return isText && text != "" && text != "Cluster" && !wanted(text)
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
		for _, key := range sortedKeys(e.fields) {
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
