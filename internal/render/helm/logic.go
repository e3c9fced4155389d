package helm

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/render/helm/gotmpl"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
)

// logic implements render.Logic by the pieces that the walks found.
type logic struct {
	chart   *Chart
	env     func() symbolic.Env
	speller symbolic.Speller
	visits  map[*Template]map[object.Origin][]visit
	tests   map[uint64]*render.Test // by formula; nil if it cannot be spelled
}

// visit is what one pass of the walk printed on one line. A helper's line has one for each call.
type visit []symbolic.Piece

// Logic returns what the chart's templates say about their output. It does nothing until it is asked.
func (c *Chart) Logic() render.Logic {
	l := &logic{chart: c, env: sync.OnceValue(c.Env), visits: map[*Template]map[object.Origin][]visit{}, tests: map[uint64]*render.Test{}}
	l.speller = symbolic.Speller{Defaults: c.Defaults, Written: l.written}
	return l
}

func (l *logic) Release(v object.Variant) (name, namespace string) {
	return l.chart.options.Release, l.chart.namespace(v)
}

func (l *logic) in(v object.Variant) *symbolic.Env {
	env := l.env()
	env.Variant = v
	return &env
}

func (l *logic) visitsOf(t *Template) map[object.Origin][]visit {
	if l.visits[t] == nil {
		byLine := map[object.Origin][]visit{}
		for i, p := range t.Pieces {
			line := byLine[p.At]
			if last := len(line) - 1; last >= 0 && !p.Packed && t.Pieces[i-1].At == p.At && line[last][0].Value.Hash != p.Value.Hash {
				line[last] = append(line[last], p)
			} else {
				byLine[p.At] = append(line, visit{p})
			}
		}
		l.visits[t] = byLine
	}
	return l.visits[t]
}

// printers returns the visits that may have printed a word.
func (l *logic) printers(v object.Variant, w render.Word) (found []visit) {
	printsValue := func(candidate visit) bool {
		return slices.ContainsFunc(l.leaves(candidate), func(part leaf) bool { return part.Op == symbolic.Ref && l.gives(v, part.Expr, w) })
	}
	for _, t := range l.chart.Templates {
		if t.Path != w.Object.Template || (t.file.Packed && !l.chart.hasPrinted(t, w.Object)) {
			continue
		}
		here := l.visitsOf(t)[w.Origin()]
		if len(here) > 0 && here[0][0].Packed { // all its lines have one origin
			here = packedPrinters(here, w)
		}
		found = append(found, here...)
		if len(here) == 0 && (t.file.Packed || !strings.Contains("/"+w.Origin().File, "/templates/")) { // the line was traced to the values that hold it
			for _, p := range t.Pieces {
				if p.Value.Op != symbolic.Literal && printsValue(visit{p}) {
					found = append(found, visit{p})
				}
			}
		}
	}
	return found
}

// packedPrinters goes by the text: the pieces that are the word's line, or else those that start it and what follows them.
func packedPrinters(pieces []visit, w render.Word) []visit {
	if w.Node.Node.Line > len(w.Object.Lines) {
		return nil
	}
	line := strings.TrimSpace(w.Object.Lines[w.Node.Node.Line-1].Text)
	var whole, started []visit
	for i, piece := range pieces {
		switch text, _ := piece[0].Value.Value.(string); {
		case text == line:
			whole = append(whole, piece)
		case text != "" && strings.HasPrefix(line, text) && i+1 < len(pieces):
			started = append(started, slices.Concat(piece, pieces[i+1]))
		}
	}
	if len(whole) > 0 {
		return whole
	}
	return started
}

// leaf is a literal or a value that a line may print.
type leaf struct {
	*symbolic.Expr
	when *symbolic.Expr
}

func (l *logic) leaves(line visit) (leaves []leaf) {
	for _, p := range line {
		p.Value.Leaves(func(e, when *symbolic.Expr) { leaves = append(leaves, leaf{e, symbolic.All(p.When, when)}) })
	}
	return leaves
}

// gives reports whether a literal or a value holds the word.
func (l *logic) gives(v object.Variant, e *symbolic.Expr, w render.Word) bool {
	value := e.Value
	if e.Op == symbolic.Ref {
		value, _ = l.in(v).Get(symbolic.Concrete(e.Path))
	}
	return slices.ContainsFunc(object.Strings(value), func(text string) bool {
		isBreak := func(r rune) bool { return strings.ContainsRune(" \t\r\n,[]{}\"'", r) }
		return text == w.Node.Node.Value || slices.Contains(strings.FieldsFunc(text, isBreak), w.Node.Node.Value)
	})
}

func (l *logic) Inputs(v object.Variant, w render.Word) (paths [][]string, computed bool) {
	if w.Node.Node == nil || w.Counts == render.NoNames {
		return nil, false
	}
	for _, line := range l.printers(v, w) {
		if w.Counts == render.ThisWord && l.spells(v, line, w) {
			continue
		}
		for _, part := range l.leaves(line) {
			computed = computed || part.Op != symbolic.Literal
			if path := symbolic.Concrete(part.Path); len(path) > 0 && !slices.ContainsFunc(paths, func(known []string) bool { return slices.Equal(known, path) }) {
				paths = append(paths, path)
			}
		}
	}
	return paths, computed
}

// spells reports whether a line has the word as its own text, and no action goes on with it.
func (l *logic) spells(v object.Variant, line visit, w render.Word) bool {
	for i, p := range line {
		text, _ := p.Value.Value.(string)
		if p.Value.Op == symbolic.Literal && l.gives(v, p.Value, w) &&
			(i+1 == len(line) || line[i+1].Value.Op == symbolic.Literal || !strings.HasSuffix(text, w.Node.Node.Value)) {
			return true
		}
	}
	return false
}

var ruleStart = regexp.MustCompile(`^- +(apiGroups|resources|resourceNames|nonResourceURLs|verbs):`)

// unnamed returns the formula under which the rule that starts on a word's line has no `resourceNames`.
func (l *logic) unnamed(w render.Word) *symbolic.Expr {
	formula := symbolic.True
	for _, t := range l.chart.Templates {
		var start *symbolic.Piece
		for i := 0; t.Path == w.Object.Template && i < len(t.Pieces); i++ {
			switch p, text := &t.Pieces[i], t.Pieces[i].Value.Value; {
			case p.Section != "rules" || p.Packed:
				start = nil
			case ruleStart.MatchString(fmt.Sprint(text)):
				if start = nil; p.At == w.Origin() {
					start = p
				}
			case start != nil && strings.HasPrefix(fmt.Sprint(text), "resourceNames:"):
				inner := slices.DeleteFunc(slices.Clone(symbolic.Operands(p.When)), func(e *symbolic.Expr) bool { return hasOperand(symbolic.Operands(start.When), e) })
				formula = symbolic.All(formula, symbolic.Negate(symbolic.All(inner...)))
			}
		}
	}
	return formula
}

// maxWays bounds the conditions for one set of words.
const maxWays = 8

func (l *logic) When(v object.Variant, words []render.Word) (conditions [][]render.Test) {
	ways := []*symbolic.Expr{symbolic.True}
	for _, w := range words {
		var longer []*symbolic.Expr
		for _, own := range l.ways(v, w) {
			for _, way := range ways {
				both := symbolic.All(way, own)
				if both != symbolic.False && len(longer) < maxWays && !slices.ContainsFunc(longer, func(e *symbolic.Expr) bool { return e.Hash == both.Hash }) {
					longer = append(longer, both)
				}
			}
		}
		if len(longer) > 0 {
			ways = longer
		}
	}
	for _, way := range ways {
		var tests []render.Test
		for _, operand := range withoutImplied(symbolic.Operands(l.speller.Plain(way))) {
			if test := l.test(operand); test != nil && test.Holds(v) {
				tests = append(tests, *test)
			}
		}
		conditions = append(conditions, tests)
	}
	return conditions
}

// withoutImplied drops each operand that the others make true. It keeps their order, in which one may guard the next.
func withoutImplied(operands []*symbolic.Expr) []*symbolic.Expr {
	for i := range slices.Backward(operands) {
		others := slices.Delete(slices.Clone(operands), i, i+1)
		if !symbolic.Possible(symbolic.All(append(slices.Clip(others), symbolic.Negate(operands[i]))...)) {
			operands = others
		}
	}
	return operands
}

// ways returns the formulas under which a word is printed: those that hold in the variant, or else all.
func (l *logic) ways(v object.Variant, w render.Word) []*symbolic.Expr {
	if w.Node.Node == nil {
		return nil
	}
	if w.Counts == render.NoNames {
		return []*symbolic.Expr{l.speller.Plain(l.unnamed(w))}
	}
	var all, holding []*symbolic.Expr
	for _, line := range l.printers(v, w) {
		for _, way := range l.waysOn(v, line, w) {
			way = l.speller.Plain(way)
			if all = append(all, way); !slices.ContainsFunc(symbolic.Operands(way), func(e *symbolic.Expr) bool { return l.test(e) != nil && !l.test(e).Holds(v) }) {
				holding = append(holding, way)
			}
		}
	}
	if len(holding) == 0 {
		return all
	}
	return holding
}

func (l *logic) waysOn(v object.Variant, line visit, w render.Word) (ways []*symbolic.Expr) {
	shared := symbolic.Operands(line[0].When)
	for _, p := range line[1:] {
		shared = slices.DeleteFunc(slices.Clone(shared), func(e *symbolic.Expr) bool { return !hasOperand(symbolic.Operands(p.When), e) })
	}
	printed := symbolic.All(shared...)
	for _, part := range l.leaves(line) {
		switch own := slices.Clone(symbolic.Operands(part.when)); {
		case w.Counts == render.WholeLine:
			inner := symbolic.All(slices.DeleteFunc(own, func(e *symbolic.Expr) bool { return hasOperand(shared, e) })...)
			if holds, known := l.in(v).Holds(inner); known {
				printed = symbolic.All(printed, symbolic.Holding(inner, holds))
			}
		case w.Counts == render.ThisWord && l.gives(v, part.Expr, w):
			// That a value is not empty goes without saying where it is printed.
			ways = append(ways, symbolic.All(slices.DeleteFunc(own, func(e *symbolic.Expr) bool {
				return e.Op == symbolic.Ref && part.Op == symbolic.Ref && object.HasPrefix(part.Path, e.Path)
			})...))
		}
	}
	if len(ways) == 0 {
		return []*symbolic.Expr{printed}
	}
	return ways
}

func hasOperand(operands []*symbolic.Expr, e *symbolic.Expr) bool {
	return slices.ContainsFunc(operands, func(other *symbolic.Expr) bool { return other.Hash == e.Hash })
}

func (l *logic) test(formula *symbolic.Expr) *render.Test {
	test, known := l.tests[formula.Hash]
	if known {
		return test
	}
	if text := l.speller.Spell(formula); text != "" && formula != symbolic.False {
		test = &render.Test{Text: text, Opposite: l.speller.Spell(symbolic.Negate(formula)), Holds: func(v object.Variant) bool {
			holds, _ := l.in(v).Holds(formula)
			return holds
		}}
	}
	l.tests[formula.Hash] = test
	return test
}

var unportable = regexp.MustCompile(`\$\w|\b(include|tpl|lookup|required|set|unset|\w*[mM]erge\w*)\s|\.Files|\.Chart|\.Release\.Name\b|\n`)

// written returns the text of a branch that has the formula, if it means the same in the root context.
func (l *logic) written(formula *symbolic.Expr) string {
	for _, t := range l.chart.Templates {
		for _, b := range t.Branches {
			if t.Condition != "" || l.speller.Plain(b.Condition).Hash != formula.Hash || unportable.MatchString(b.Node.Pipe.String()) {
				continue
			}
			text := strings.ReplaceAll(b.Node.Pipe.String(), "$.", ".")
			f := l.chart.session.file(gotmpl.Source{Name: l.chart.root.name("templates/~written"), Text: "{{ if " + text + " }}{{ end }}"})
			if f.Parse() != nil {
				continue
			}
			alone := symbolic.Analyse(l.chart.set, f.Body(), symbolic.Context{Namespace: l.chart.options.Namespace, Wanted: l.chart.wanted})
			if _, known := l.in(object.Variant{}).Holds(formula); known && alone.Branches[0].Condition.Hash == b.Condition.Hash {
				return text
			}
		}
	}
	return ""
}

// archivedOutput is an object, and a template of an archive that printed it. The object names only the archive.
type archivedOutput struct {
	*Template
	*object.Object
}

func (c *Chart) notePrinted(t *Template, objects []*object.Object) {
	for _, o := range objects {
		if t.file.Packed {
			c.printed.Store(archivedOutput{t, o}, true)
		}
	}
}

func (c *Chart) hasPrinted(t *Template, o *object.Object) bool {
	_, found := c.printed.Load(archivedOutput{t, o})
	return found
}
