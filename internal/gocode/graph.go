package gocode

import (
	"go/ast"
	"go/types"
	"slices"
)

// graph says who calls what.
type graph struct {
	static   map[*function][]*call
	resolved map[*ast.CallExpr][]*function
	indirect map[*function][]*call // through variables, and through libraries' interfaces
	generics map[*types.TypeParam]*function
}

// link finds the callers of every function. Those that only values tell are found in a few passes, each on the findings of the last.
func (a *analysis) link() {
	a.graph = &graph{static: map[*function][]*call{}, resolved: map[*ast.CallExpr][]*function{}, indirect: map[*function][]*call{}, generics: map[*types.TypeParam]*function{}}
	var open []*call
	for _, b := range a.bodies {
		if b.object != nil {
			for _, list := range []*types.TypeParamList{b.object.Signature().TypeParams(), b.object.Signature().RecvTypeParams()} {
				for param := range list.TypeParams() {
					a.generics[param] = b.function
				}
			}
		}
		for _, c := range b.calls {
			if isResolved(c) {
				for _, f := range a.targetsOf(c) {
					a.static[f] = append(a.static[f], c)
				}
			} else if a.mayCallOwnCode(c) {
				open = append(open, c)
			}
		}
	}
	for range 3 {
		found, grown := map[*function][]*call{}, false
		for _, c := range open {
			var targets []*function
			a.ask(func() values { targets, _ = a.targets(c, nil); return nil })
			for _, f := range targets {
				found[f], grown = append(found[f], c), grown || !slices.Contains(a.indirect[f], c)
			}
		}
		if !grown {
			return
		}
		a.indirect = found
		clear(a.known)
	}
}

func (a *analysis) callersOf(f *function) []*call {
	return append(slices.Clip(a.static[f]), a.indirect[f]...)
}

// isResolved reports whether a call names a function or method that the types know.
func isResolved(c *call) bool {
	_, ok := objectOf(c.callee().Expr, c.in.pkg.Info).(*types.Func)
	return ok
}

// mayCallOwnCode reports whether an unresolved call is worth following to the program's functions.
func (a *analysis) mayCallOwnCode(c *call) bool {
	callee := c.callee()
	switch objectOf(callee.Expr, callee.info()).(type) {
	case *types.Var:
		return true
	case nil:
		if _, name := c.method(); name != "" {
			return slices.ContainsFunc(a.methods[name], func(f *function) bool { return f.takes(c) })
		}
		return libraryName(callee) == "" && !callee.info().Types[c.Fun].IsType()
	}
	return false
}

func (f *function) takes(c *call) bool {
	return len(f.params) == len(c.Args) || (f.spreads && len(c.Args) >= len(f.params)-1)
}

// resolvedTargets returns the function that a call names or, for a method of an interface, each that implements it.
func (a *analysis) resolvedTargets(c *call) (targets []*function) {
	named := objectOf(c.callee().Expr, c.in.pkg.Info).(*types.Func)
	if b := a.declared[named.Origin()]; b != nil {
		return []*function{b.function}
	} else if !isAbstract(named) {
		return nil
	}
	receiver, _ := c.method()
	wanted, ok := underlying(receiver.staticType()).(*types.Interface)
	if !ok {
		wanted = underlying(named.Signature().Recv().Type()).(*types.Interface)
	}
	for _, f := range a.methods[named.Name()] {
		if t, ok := pointee(f.object.Signature().Recv().Type()).(*types.Named); ok && isAlike(f.object.Signature(), named.Signature()) && a.mayImplement(t, wanted) {
			targets = append(targets, f)
		}
	}
	return targets
}

// isAlike compares signatures by those of their types that have names, since the rest may be invalid or generic.
func isAlike(a, b *types.Signature) bool {
	if a.Params().Len() != b.Params().Len() || a.Results().Len() != b.Results().Len() {
		return false
	}
	for i := range a.Params().Len() {
		if x, y := typeName(a.Params().At(i).Type()), typeName(b.Params().At(i).Type()); x != y && x != "" && y != "" {
			return false
		}
	}
	return true
}

// mayImplement goes by the names of methods. A type may lack some if it embeds a library's, or is embedded itself.
func (a *analysis) mayImplement(t *types.Named, wanted *types.Interface) bool {
	if a.embedded[t.Obj()] {
		return true
	}
	for method := range wanted.Methods() {
		if found, _, _ := types.LookupFieldOrMethod(t, true, method.Pkg(), method.Name()); found == nil && len(a.embeddedHandles(t, 0)) == 0 {
			return false
		}
	}
	return true
}

// targets returns the program's functions that a call may run, and the other values whose method it may be.
func (a *analysis) targets(c *call, env *frame) (targets []*function, receivers values) {
	receiver, name := c.method()
	callee := objectOf(c.callee().Expr, c.in.pkg.Info)
	if method, ok := callee.(*types.Func); ok {
		if isAbstract(method) && isLibraryMethod(name) { // a narrow interface over a library's client
			receivers = slices.DeleteFunc(a.receivers(a.eval(receiver, env), name, nil, 0), func(v value) bool { return !v.isHandle() })
		} else if name == "DeepCopy" && a.cache.IsOutside(method.Pkg()) {
			receivers = a.eval(receiver, env)
		}
		return a.targetsOf(c), receivers
	}
	if name != "" && callee == nil {
		receivers = a.receivers(a.eval(receiver, env), name, &targets, 0)
		return targets, receivers
	}
	for _, v := range a.eval(c.callee(), env) {
		if v.sort != closure {
			receivers = receivers.add(value{})
		} else if v.fn != nil && v.fn.takes(c) && !slices.Contains(targets, v.fn) {
			targets = append(targets, v.fn)
		}
	}
	return targets, receivers
}

func (a *analysis) targetsOf(c *call) []*function {
	targets, known := a.resolved[c.CallExpr]
	if !known {
		targets = a.resolvedTargets(c)
		a.resolved[c.CallExpr] = targets
	}
	return targets
}

// receivers looks through the program's own types: to their method of that name, or else to the handles that they embed.
func (a *analysis) receivers(found values, method string, targets *[]*function, depth int) (receivers values) {
	for _, v := range found {
		if v.sort != instance || a.cache.IsOutside(v.named.Obj().Pkg()) {
			receivers = receivers.add(v)
			continue
		}
		if declared, ok := lookUp(v.named, method).(*types.Func); ok && !isAbstract(declared) {
			if b := a.declared[declared.Origin()]; b != nil && targets != nil && !slices.Contains(*targets, b.function) {
				*targets = append(*targets, b.function)
			}
			continue
		}
		fields := a.embeddedHandles(v.named, 0)
		if len(fields) == 0 {
			receivers = receivers.add(v)
		}
		for _, field := range fields {
			if depth < 3 {
				receivers = receivers.add(a.receivers(a.variable(field, nil), method, targets, depth+1)...)
			}
		}
	}
	return receivers
}

// embeddedHandles returns the fields through which a type may have a client's methods.
func (a *analysis) embeddedHandles(t types.Type, depth int) (found []*types.Var) {
	fields, ok := underlying(t).(*types.Struct)
	if !ok || depth > 3 {
		return nil
	}
	for field := range fields.Fields() {
		if !field.Embedded() {
			continue
		}
		if _, isHandle := handleOfType(field.Type()); isHandle || types.IsInterface(field.Type()) {
			found = append(found, field.Origin())
		} else {
			found = append(found, a.embeddedHandles(field.Type(), depth+1)...)
		}
	}
	return found
}

// name returns a call's name, which in a chain of calls is not its first line.
func (c *call) name() ast.Node {
	if selector, ok := c.callee().Expr.(*ast.SelectorExpr); ok {
		return selector.Sel
	}
	return c.Fun
}
