package gocode

import (
	"go/ast"
	goconstant "go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/rbacbot/rbacbot/internal/gocode/load"
)

// analysis follows the values of one program, on demand and without regard to the order of statements.
type analysis struct {
	*code
	*catalogue
	*graph
	cache *load.Cache

	frames map[frame]*frame
	parts  map[parts]*parts
	steps  int

	// Variables may depend on each other, so a question is asked again until none of those that it touched gains a value.
	known   map[binding]*answer
	touched []*answer
	round   int
	cyclic  bool
	grown   bool
}

// binding is a variable, or with a function one of its results, under some calls.
type binding struct {
	object types.Object
	fn     *function
	result int
	env    *frame
}

type answer struct {
	values        values
	round         int
	pending, done bool
}

const (
	maxDepth = 8 // of calls that are told apart
	maxSteps = 5_000_000
)

// ask returns what an expression may be. Unlike eval, it may not be called while another question is open.
func (a *analysis) ask(question func() values) (found values) {
	for again := true; again; again = a.cyclic && a.grown {
		a.round, a.cyclic, a.grown = a.round+1, false, false
		found = question()
	}
	for _, known := range a.touched {
		known.done = known.done || known.round == a.round
	}
	a.touched = a.touched[:0]
	return found
}

func (a *analysis) valuesOf(t term, env *frame) values {
	return a.ask(func() values { return a.eval(t, env) })
}

func (a *analysis) remember(key binding, compute func() values) values {
	known := a.known[key]
	if known == nil {
		known = &answer{}
		a.known[key] = known
	}
	if a.cyclic = a.cyclic || known.pending; known.done || known.round == a.round {
		return known.values
	}
	known.round, known.pending, a.touched = a.round, true, append(a.touched, known)
	before := len(known.values)
	known.values = slices.Clip(known.values.add(compute()...))
	known.pending, a.grown = false, a.grown || len(known.values) > before
	return known.values
}

func (a *analysis) eval(t term, env *frame) values { return a.evalResult(t, 0, env) }

func (a *analysis) evalResult(t term, result int, env *frame) values {
	if a.steps++; a.steps > maxSteps {
		panic("too many steps")
	}
	if t.Expr == nil {
		return anything
	}
	static := t.staticType()
	if tuple, ok := static.(*types.Tuple); ok && result < tuple.Len() {
		static = tuple.At(result).Type()
	}
	switch typed := t.info().Types[t.Expr]; {
	case typed.IsNil():
		return nil
	case typed.Value != nil && typed.Value.Kind() == goconstant.String:
		return values{{sort: constant, text: goconstant.StringVal(typed.Value)}}
	case typed.Value != nil:
		return values{{sort: constant, text: typed.Value.String()}}
	}
	if found := a.ofType(static, t.Pos(), env); len(found) > 0 {
		return found
	}
	return a.declaredAs(static, a.follow(t, result, env))
}

// ofType returns the values that a type alone tells, or nil.
func (a *analysis) ofType(static types.Type, at token.Pos, env *frame) values {
	switch t := pointee(static).(type) {
	case *types.Named:
		_, isStruct := t.Underlying().(*types.Struct)
		if a.isPlainKind(t) || (isStruct && !a.cache.IsOutside(t.Obj().Pkg())) {
			return values{{sort: instance, named: t, made: at}}
		}
	case *types.TypeParam:
		return a.typeArguments(t, env)
	}
	return nil
}

// declaredAs makes handles of what is only known by its declared type.
func (a *analysis) declaredAs(static types.Type, found values) values {
	handle, isHandle := handleOfType(static)
	if !isHandle {
		return found
	}
	return found.each(func(v *value) {
		if v.sort <= unused {
			handle.who, handle.param = v.identity(), v.param
			*v = handle
		}
	})
}

func (a *analysis) follow(t term, result int, env *frame) values {
	if call, ok := ast.Unparen(t.Expr).(*ast.CallExpr); ok && a.calls[call] != nil {
		return a.called(a.calls[call], result, env)
	} else if result > 0 {
		return anything
	}
	switch e := t.Expr.(type) {
	case *ast.ParenExpr:
		return a.eval(t.with(e.X), env)
	case *ast.StarExpr:
		return a.eval(t.with(e.X), env)
	case *ast.TypeAssertExpr:
		return a.eval(t.with(e.X), env)
	case *ast.IndexExpr:
		if _, isMap := underlying(t.info().TypeOf(e.X)).(*types.Map); isMap || t.info().Types[e.Index].Value != nil {
			return a.eval(t.with(e.X), env).merged() // it picks one, where a loop would take each
		}
		return a.eval(t.with(e.X), env)
	case *ast.SliceExpr:
		return a.eval(t.with(e.X), env)
	case *ast.UnaryExpr:
		if e.Op == token.AND || e.Op == token.ARROW {
			return a.eval(t.with(e.X), env)
		}
	case *ast.BinaryExpr:
		left, right := a.eval(t.with(e.X), env), a.eval(t.with(e.Y), env)
		if x, y := single(left), single(right); e.Op == token.ADD && x.sort == constant && y.sort == constant && len(x.text) < 256 {
			return values{{sort: constant, text: x.text + y.text, loose: x.loose || y.loose}}
		}
	case *ast.BasicLit: // among the arguments of a library's generic function, it may have no recorded value
		if text := goconstant.MakeFromLiteral(e.Value, e.Kind, 0); text.Kind() == goconstant.String {
			return values{{sort: constant, text: goconstant.StringVal(text)}}
		}
	case *ast.FuncLit:
		return values{{sort: closure, fn: a.functions[e]}}
	case *ast.CompositeLit:
		return a.literal(t, e, env)
	case *ast.Ident, *ast.SelectorExpr:
		return a.named(t, env)
	}
	return anything
}

// single returns the value if there is just one, and else an unknown one.
func single(vs values) value {
	if len(vs) == 1 {
		return vs[0]
	}
	return value{}
}

func (a *analysis) named(t term, env *frame) (found values) {
	switch o := objectOf(t.Expr, t.info()).(type) {
	case *types.Func:
		if b := a.declared[o.Origin()]; b != nil {
			return values{{sort: closure, fn: b.function}}
		}
	case *types.Var:
		if !a.cache.IsOutside(o.Pkg()) {
			return a.variable(o.Origin(), env)
		}
	case *types.Const:
		return a.variable(o, nil)
	}
	selector, ok := t.Expr.(*ast.SelectorExpr)
	if !ok {
		return anything
	}
	if name := libraryName(t); name != "" {
		return a.libraryValue(name)
	}
	for _, v := range a.eval(t.with(selector.X), env) {
		if member := a.member(v, selector.Sel.Name); len(member) > 0 {
			found = found.add(member...)
		} else {
			found = found.add(value{})
		}
	}
	return found
}

// variable returns all that is put into one. A field is one variable for all values of its type.
func (a *analysis) variable(o types.Object, env *frame) values {
	v, _ := o.(*types.Var)
	isShared := v == nil || v.IsField() || v.Kind() == types.PackageVar
	if isShared {
		env = nil
	}
	return a.remember(binding{object: o, env: env}, func() (found values) {
		for _, f := range a.flows[o] {
			found = found.add(a.evalResult(f.from, f.result, env)...)
		}
		switch owner := a.owners[v]; {
		case v != nil && owner != nil:
			found = found.add(a.arguments(owner, slices.Index(owner.params, v), env)...)
		case len(a.flows[o]) == 0:
			found = a.zero(o, isShared)
		}
		if isShared {
			found = found.each(func(v *value) { v.param = nil })
		}
		isTable := !slices.ContainsFunc(a.flows[o], func(f flow) bool { return !f.isRow })
		if v != nil && v.IsField() && !isTable && (len(a.flows[o]) > 1 || !isCollection(o.Type())) {
			found = found.merged()
		}
		if v != nil && !v.IsField() && !isCollection(o.Type()) && (len(a.flows[o]) > 1 || (len(a.flows[o]) == 1 && a.owners[v] != nil)) && a.holdsKinds(found) {
			found = found.merged() // nothing says which of them it holds at a call
		}
		if len(a.writes[o]) > 0 {
			found = found.each(func(v *value) { a.heldBy(v, o, env) })
		}
		return a.declaredAs(o.Type(), found)
	})
}

// holdsKinds reports whether some values are objects or resources of one function, and not the arguments of its callers.
func (a *analysis) holdsKinds(found values) bool {
	return slices.ContainsFunc(found, func(v value) bool { return (v.sort == instance || v.sort == groupVersion) && v.param == nil })
}

func isCollection(t types.Type) bool {
	switch underlying(t).(type) {
	case *types.Slice, *types.Array, *types.Map:
		return true
	}
	return false
}

// zero returns what a variable is that nothing is put into.
func (a *analysis) zero(o types.Object, isShared bool) values {
	named, isValue := types.Unalias(o.Type()).(*types.Named)
	if _, isHandle := handleOfType(o.Type()); isValue && !isHandle && !isShared && a.cache.IsOutside(named.Obj().Pkg()) {
		return values{{sort: instance, named: named, made: o.Pos()}}
	}
	if a.setElsewhere[o] {
		return values{{sort: unused}}
	}
	return values{{sort: unset}}
}

// heldBy notes that a library's value was in a variable through which members are set.
func (a *analysis) heldBy(v *value, holder types.Object, env *frame) {
	if v.sort == configuration && slices.ContainsFunc(a.writes[holder], func(w write) bool { return slices.Contains(credentials, w.name) }) {
		v.who = foreign
	}
	if v.sort != instance || !a.cache.IsOutside(v.named.Obj().Pkg()) || a.isPlainKind(v.named) {
		return
	}
	for p := v.parts; p != nil; p = p.earlier {
		if p.holder == holder {
			return
		}
	}
	v.parts = interned(a.parts, parts{holder: holder, env: env, earlier: v.parts})
}

// arguments returns what a parameter is given: by the call that env binds, or else by any.
func (a *analysis) arguments(f *function, i int, env *frame) (found values) {
	given := func(c *call, env *frame) (found values) {
		if len(c.Args) == 1 && len(f.params) > 1 && !f.spreads {
			return a.evalResult(c.arg(0), i, env)
		}
		for n := i; n < len(c.Args) && (n == i || (f.spreads && i == len(f.params)-1)); n++ {
			found = found.add(a.eval(c.arg(n), env)...)
		}
		return found
	}
	switch bound := env.find(f); {
	case bound != nil && bound.isCaller:
		return given(bound.call, env)
	case bound != nil:
		return given(bound.call, bound.next)
	}
	return a.remember(binding{fn: f, result: -1 - i}, func() values {
		callers := a.callersOf(f)
		for _, c := range callers {
			found = found.add(given(c, nil)...)
		}
		if len(callers) == 0 {
			found = values{{sort: unused}}
		}
		return found.each(func(v *value) { v.param = f })
	})
}

// typeArguments returns an instance of what a type parameter stands for, or nil if values must tell.
func (a *analysis) typeArguments(param *types.TypeParam, env *frame) (found values) {
	f := a.generics[param]
	if f == nil {
		return nil
	}
	return a.remember(binding{object: param.Obj(), env: env}, func() values {
		switch bound := env.find(f); {
		case bound != nil && bound.isCaller:
			return a.ofType(typeArgument(bound.call, param), bound.call.Pos(), env)
		case bound != nil:
			return a.ofType(typeArgument(bound.call, param), bound.call.Pos(), bound.next)
		}
		for _, c := range a.callersOf(f) {
			found = found.add(a.ofType(typeArgument(c, param), c.Pos(), nil)...)
		}
		return found.each(func(v *value) { v.param = f })
	})
}

// typeArgument returns what a call gives for a type parameter of its function, or of its receiver.
func typeArgument(c *call, param *types.TypeParam) types.Type {
	var list *types.TypeList
	switch callee := c.callee().Expr.(type) {
	case *ast.Ident:
		list = c.in.pkg.Info.Instances[callee].TypeArgs
	case *ast.SelectorExpr:
		list = c.in.pkg.Info.Instances[callee.Sel].TypeArgs
		if method, ok := c.in.pkg.Info.Uses[callee.Sel].(*types.Func); ok && method.Signature().Recv() != nil && !isAbstract(method) {
			if receiver, ok := pointee(method.Signature().Recv().Type()).(*types.Named); ok {
				list = receiver.TypeArgs()
			}
		}
	}
	if param.Index() < list.Len() {
		return list.At(param.Index())
	}
	// The checker gives up on a call that has an argument of unknown type.
	var written []ast.Expr
	switch generic := ast.Unparen(c.Fun).(type) {
	case *ast.IndexExpr:
		written = []ast.Expr{generic.Index}
	case *ast.IndexListExpr:
		written = generic.Indices
	}
	if param.Index() < len(written) {
		return c.in.pkg.Info.TypeOf(written[param.Index()])
	}
	return nil
}

func (a *analysis) literal(t term, literal *ast.CompositeLit, env *frame) (found values) {
	if isCollection(t.staticType()) {
		for _, element := range literal.Elts {
			if pair, ok := element.(*ast.KeyValueExpr); ok {
				element = pair.Value
			}
			found = found.add(a.eval(t.with(element), env)...)
		}
		return found
	}
	named, ok := pointee(t.staticType()).(*types.Named)
	if !ok {
		return anything
	}
	return a.libraryLiteral(value{sort: instance, named: named, made: t.Pos(), parts: interned(a.parts, parts{literal: literal, in: t.in, env: env})})
}

// member returns what a field of a value is set to. A setter counts as a field of its own name.
func (a *analysis) member(v value, name string) (found values) {
	switch {
	case v.sort == groupVersion && name == "Group":
		return values{{sort: constant, text: v.target.Group}}
	case v.sort == groupVersion && name == "Resource" && v.target.Resource != "":
		return values{{sort: constant, text: v.target.Resource}}
	case v.sort == instance && !a.cache.IsOutside(v.named.Obj().Pkg()):
		if field, ok := lookUp(v.named, name).(*types.Var); ok {
			return a.variable(field.Origin(), nil)
		}
	}
	for _, set := range a.settings(v, name) {
		found = found.add(a.remember(binding{object: set.holder, result: int(set.from.pos()), env: set.env}, func() values { return a.eval(set.from, set.env) })...)
	}
	if slices.Contains(kindSetters, name) && len(a.settings(v, name)) > 1 {
		return found.merged() // one object is made to stand for several kinds in turn
	}
	return found
}

// setting is an expression that a member is set to.
type setting struct {
	from   term
	holder types.Object
	env    *frame
}

func (t term) pos() token.Pos {
	if t.Expr == nil {
		return token.NoPos
	}
	return t.Pos()
}

func (a *analysis) settings(v value, name string) (found []setting) {
	for p := v.parts; p != nil; p = p.earlier {
		if p.literal != nil {
			if e := keyed(p.literal, name); e != nil {
				found = append(found, setting{from: term{e, p.in}, env: p.env})
			}
			continue
		}
		for _, w := range a.writes[p.holder] {
			if w.name == name {
				found = append(found, setting{w.from, p.holder, p.env})
			}
		}
	}
	return found
}

// keyed returns a literal's value for a key. It looks into TypeMeta, and into the map of an unstructured object.
func keyed(literal *ast.CompositeLit, name string) ast.Expr {
	for _, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			inner, isLiteral := pair.Value.(*ast.CompositeLit)
			if key := keyName(pair); key == name {
				return pair.Value
			} else if isLiteral && (key == "TypeMeta" || key == "Object") {
				return keyed(inner, name)
			}
		}
	}
	return nil
}

func lookUp(t *types.Named, name string) types.Object {
	found, _, _ := types.LookupFieldOrMethod(t, true, t.Obj().Pkg(), name)
	return found
}

// called returns a result of a call.
func (a *analysis) called(c *call, result int, env *frame) (found values) {
	callee := c.callee()
	if builtin, ok := objectOf(callee.Expr, callee.info()).(*types.Builtin); ok {
		return a.builtin(builtin.Name(), c, env)
	} else if callee.info().Types[c.Fun].IsType() {
		return a.eval(c.arg(0), env)
	}
	if name := libraryName(callee); name != "" {
		return a.libraryCall(name, c, result, env)
	}
	targets, handles := a.targets(c, env)
	for _, f := range targets {
		found = found.add(a.results(f, c, result, env)...)
	}
	if len(targets) > 1 {
		found = found.merged()
	}
	if len(targets)+len(handles) == 0 && isResolved(c) {
		return anything
	}
	for _, receiver := range handles {
		found = found.add(a.libraryMethod(receiver, c, result, env)...)
	}
	return found
}

func (a *analysis) builtin(name string, c *call, env *frame) (found values) {
	switch name {
	case "make":
		return nil
	case "new":
		if named, ok := pointee(c.arg(0).staticType()).(*types.Named); ok && c.in.pkg.Info.Types[c.arg(0).Expr].IsType() {
			return values{{sort: instance, named: named, made: c.Pos()}}
		}
		return a.eval(c.arg(0), env)
	case "append":
		return a.allArguments(c, env)
	}
	return anything
}

func (a *analysis) allArguments(c *call, env *frame) (found values) {
	for i := range c.Args {
		found = found.add(a.eval(c.arg(i), env)...)
	}
	return found
}

// results returns what a function gives back to one call. Too deep, or in recursion, it is what any call gets.
func (a *analysis) results(f *function, c *call, result int, env *frame) values {
	if len(f.params) == 0 && a.isPlain(f) {
		env = nil
	} else if env = a.bind(f, c, env, false); env == nil {
		return a.returned(f, result, nil).merged()
	}
	return a.returned(f, result, env)
}

// isPlain reports whether a function is neither a literal nor generic.
func (a *analysis) isPlain(f *function) bool {
	return f.object != nil && f.object.Signature().TypeParams().Len()+f.object.Signature().RecvTypeParams().Len() == 0
}

// bind returns env with one more call, or nil if it cannot take it.
func (a *analysis) bind(f *function, c *call, env *frame, isCaller bool) *frame {
	bound := frame{fn: f, call: c, next: env, isCaller: isCaller}
	for outer := env; outer != nil; outer = outer.next {
		if bound.depth++; outer.call == c || (isCaller && outer.fn == f) || bound.depth >= maxDepth {
			return nil
		}
	}
	return interned(a.frames, bound)
}

func (a *analysis) returned(f *function, result int, env *frame) values {
	return a.remember(binding{fn: f, result: result, env: env}, func() (found values) {
		giving := 0
		for _, list := range f.returns {
			var given values
			switch {
			case result >= len(f.named):
			case len(list) == len(f.named):
				given = a.eval(term{list[result], f}, env)
			case len(list) == 1:
				given = a.evalResult(term{list[0], f}, result, env)
			case f.named[result] != nil:
				given = a.variable(f.named[result], env)
			}
			if found = found.add(given...); len(given) > 0 {
				giving++
			}
		}
		if giving > 1 {
			return found.merged() // its arguments may choose among them
		}
		return found
	})
}
