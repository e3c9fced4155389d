package gocode

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// A helper that takes any object may act on only some: those for which its caller sets an option, or of some type.

// isOptional reports whether a helper on the route may skip the call for this caller. With varies, the function that makes the objects may too.
func (a *analysis) isOptional(r route, varies bool) bool {
	for i, c := range r.calls[:r.fixed+1] {
		if i == r.fixed && !varies {
			break
		}
		outermost := c.in
		for outermost.parent != nil {
			outermost = outermost.parent
		}
		if slices.ContainsFunc(guardsOf(outermost.node, c.CallExpr), func(g guard) bool { return a.mayStop(g, c.in, r.env) }) {
			return true
		}
	}
	return false
}

// guard is a condition that must have one outcome for a call to be reached.
type guard struct {
	condition ast.Expr // nil for a choice among types
	holds     bool
}

// guardsOf returns the conditions around a call, and those before it that leave its block.
func guardsOf(function ast.Node, call *ast.CallExpr) (guards []guard) {
	within := func(n ast.Node) bool { return n != nil && n.Pos() <= call.Pos() && call.End() <= n.End() }
	ast.Inspect(function, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.IfStmt:
			if within(n.Body) || within(n.Else) {
				guards = append(guards, guard{n.Cond, within(n.Body)})
			} else if n.End() <= call.Pos() && leaves(n.Body) {
				guards = append(guards, guard{n.Cond, false})
			}
		case *ast.TypeSwitchStmt:
			if within(n.Body) || (n.End() <= call.Pos() && slices.ContainsFunc(n.Body.List, leaves)) {
				guards = append(guards, guard{})
			}
		case *ast.SwitchStmt:
			for _, clause := range n.Body.List {
				for _, option := range clause.(*ast.CaseClause).List {
					if n.Tag != nil {
						option = &ast.BinaryExpr{X: n.Tag, Op: token.EQL, Y: option}
					}
					if within(clause) || (clause.End() <= call.Pos() && (within(n.Body) || leaves(clause))) {
						guards = append(guards, guard{option, within(clause)})
					}
				}
			}
		}
		return within(n)
	})
	return guards
}

// leaves reports whether a block or a case ends by going elsewhere.
func leaves(block ast.Stmt) bool {
	var list []ast.Stmt
	switch block := block.(type) {
	case *ast.BlockStmt:
		list = block.List
	case *ast.CaseClause:
		list = block.Body
	}
	if len(list) == 0 {
		return false
	}
	switch list[len(list)-1].(type) {
	case *ast.ReturnStmt, *ast.BranchStmt:
		return true
	}
	return false
}

// mayStop reports whether a guard tests an option or a type. One that tests an error or the cluster's state stops no caller for good.
func (a *analysis) mayStop(g guard, in *function, env *frame) bool {
	t := term{ast.Unparen(g.condition), in}
	switch e := t.Expr.(type) {
	case nil:
		return true
	case *ast.UnaryExpr:
		return a.mayStop(guard{e.X, !g.holds}, in, env)
	case *ast.BinaryExpr:
		if e.Op == token.LAND || e.Op == token.LOR {
			return a.mayStop(guard{e.X, g.holds}, in, env) || a.mayStop(guard{e.Y, g.holds}, in, env)
		}
		if (e.Op != token.EQL && e.Op != token.NEQ) || !a.isOption(t.with(e.X)) {
			return false
		}
		wantsEqual, other := g.holds == (e.Op == token.EQL), t.info().Types[e.Y]
		if other.IsNil() { // `mutate != nil`
			return types.TypeString(t.with(e.X).staticType(), nil) != "error" && (len(a.valuesOf(t.with(e.X), env)) == 0) != wantsEqual
		}
		left, right := single(a.valuesOf(t.with(e.X), env)), single(a.valuesOf(t.with(e.Y), env))
		return right.sort == constant && (left.sort != constant || (left.text == right.text) != wantsEqual)
	case *ast.Ident, *ast.SelectorExpr:
		given := single(a.valuesOf(t, env))
		return a.isOption(t) && (given.sort != constant || (given.text == "true") != g.holds)
	}
	return false
}

// isOption reports whether an expression is a parameter, a field of the program's own, or the outcome of a test of type.
func (a *analysis) isOption(t term) bool {
	v, ok := objectOf(t.Expr, t.info()).(*types.Var)
	return ok && (v.IsField() || a.owners[v] != nil || slices.ContainsFunc(a.flows[v], func(f flow) bool {
		_, isTest := f.from.Expr.(*ast.TypeAssertExpr)
		return isTest && f.result == 1
	}))
}

// expectsRefusal reports whether a read's own statement, or the next, tests for `forbidden`: the program does without. Writes are tested so for quotas.
func expectsRefusal(u usage, c *call) (expects bool) {
	if u.why != Request || slices.ContainsFunc(u.verbs, func(verb string) bool { return verb != "get" && verb != "list" }) {
		return false
	}
	var statements []ast.Stmt
	ast.Inspect(c.in.node, func(n ast.Node) bool {
		if block, ok := n.(*ast.BlockStmt); ok {
			if i := slices.IndexFunc(block.List, func(s ast.Stmt) bool { return s.Pos() <= c.Pos() && c.End() <= s.End() }); i >= 0 {
				statements = block.List[i:min(i+2, len(block.List))]
			}
		}
		return n != nil && n.Pos() <= c.Pos() && c.End() <= n.End()
	})
	for _, statement := range statements {
		for n := range ast.Preorder(statement) {
			name, ok := n.(*ast.Ident)
			expects = expects || (ok && name.Name == "IsForbidden")
		}
	}
	return expects
}
