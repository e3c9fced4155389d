package symbolic

import (
	"hash/maphash"
	"slices"
	"strings"
	"text/template/parse"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm/gotmpl"
)

// Piece is a line of text or the output of an action that says what is granted, to whom or where.
type Piece struct {
	At      object.Origin // the line that began the printed line
	When    *Expr         // the formula under which it is printed
	Value   *Expr
	Section string // the object's top-level key above it
	Grants  bool   // it bears on what is granted
	Names   bool   // it is part of a name or a namespace
	Packed  bool   // its text lies in an archive
}

// Pieces returns what an arm prints, with the arms inside it and the helpers that it calls.
func (b *Branch) Pieces(otherwise bool) []Piece {
	if otherwise {
		return b.pieces[1]
	}
	return b.pieces[0]
}

// text prints the template's own text.
func (w *walker) text(n *parse.TextNode) {
	at, step := w.at, 0
	if !w.file.Packed {
		at, step = w.file.Origin(n.Pos), 1
	}
	for line := range strings.Lines(string(n.Text)) {
		if w.page.atLineStart() {
			w.lineAt = at
		}
		before := w.page.grants
		w.page.write(line, len(w.calls))
		if visible := strings.TrimSpace(line); !w.page.skipped && visible != "" && visible[0] != '#' && (w.page.grants > before || w.page.naming()) {
			w.notePiece(literal(visible), w.page.grants > before)
		}
		at.Line += step
	}
}

func (w *walker) notePiece(value *Expr, grants bool) {
	if names := w.page.naming(); w.onPage && (grants || names) {
		w.found.Pieces = append(w.found.Pieces, Piece{
			At: w.lineAt, When: w.here(), Value: value, Section: w.page.section, Grants: grants, Names: names, Packed: w.file.Packed,
		})
	}
}

// here returns the formula under which the current node is met.
func (w *walker) here() *Expr {
	if w.when == nil {
		w.when = All(w.conditions...)
	}
	return w.when
}

// naming reports whether what is printed here says who holds a role, which role, or where.
func (p *page) naming() bool {
	switch {
	case p.skipped:
		return false
	case p.section == "metadata":
		return p.key == "name" || p.key == "namespace"
	case p.section == "spec":
		return strings.HasPrefix(p.key, "serviceAccount") || p.key == "automountServiceAccountToken"
	}
	return p.section == "subjects" || p.section == "roleRef" || (p.section == "rules" && p.key == "resourceNames")
}

// maxLeafSteps bounds a look into an expression, whose parts may be shared many times over.
const maxLeafSteps = 400

// Leaves visits the literals and values that may become part of e, each with the formula under which it does.
func (e *Expr) Leaves(visit func(leaf, when *Expr)) {
	steps := maxLeafSteps
	var descend func(e, when *Expr)
	descend = func(e, when *Expr) {
		if steps--; steps < 0 || when == False {
			return
		}
		switch e.Op {
		case Literal, Fixed, Ref:
			visit(e, when)
		case If:
			descend(e.Args[1], All(when, e.Args[0]))
			descend(e.Args[2], All(when, Negate(e.Args[0])))
		default:
			for _, arg := range e.Args {
				descend(arg, when)
			}
			for _, key := range object.SortedKeys(e.fields) {
				descend(e.fields[key], when)
			}
		}
	}
	descend(e, True)
}

// Fingerprints gives numbers that are equal for expressions of the same form, whichever walk made them.
// A Hash is not: it tells each dict from every other.
type Fingerprints map[*Expr]uint64

// Of returns one number for some expressions.
func (f Fingerprints) Of(expressions ...*Expr) (sum uint64) {
	for _, e := range expressions {
		own, known := f[e]
		if !known {
			f[e] = 0 // a dict may hold itself
			own = build(Expr{Op: e.Op, Name: e.Name, Value: e.Value, Path: e.Path}).Hash ^ f.Of(e.Args...)
			for _, key := range object.SortedKeys(e.fields) {
				own += f.Of(literal(key), e.fields[key])
			}
			f[e] = own
		}
		sum = maphash.Comparable(seed, [2]uint64{sum, own})
	}
	return sum
}

// noteUnwalked lists the branches of a template, and of the helpers that it prints, that the walk did not meet.
func (w *walker) noteUnwalked(t *gotmpl.Template, seen map[*gotmpl.Template]bool) {
	if t == nil || seen[t] {
		return
	}
	seen[t] = true
	helper := func(name string) {
		w.found.Helpers[name] = w.set.Lookup(name)
		w.noteUnwalked(w.set.Lookup(name), seen)
	}
	gotmpl.Inspect(t.Root, func(node parse.Node) {
		switch n := node.(type) {
		case *parse.TemplateNode:
			helper(n.Name)
		case *parse.ActionNode:
			if _, name, isCall := gotmpl.PageCall(n.Pipe); isCall {
				helper(name)
			}
		}
		if n := gotmpl.Branch(node); n != nil && !slices.ContainsFunc(w.found.Branches, func(b *Branch) bool { return b.Node == n && b.Matters() }) {
			w.found.Unwalked = append(w.found.Unwalked, &Branch{Node: n, File: t.File, At: t.File.Origin(n.Pos)})
		}
	})
}
