package gocode

import (
	"go/ast"
	"go/types"
	"maps"

	"github.com/rbacbot/rbacbot/internal/gocode/library"
	"github.com/rbacbot/rbacbot/internal/gocode/load"
)

// code is the part of a program that `main` can reach. A package that several programs share has more.
type code struct {
	bodies       []*body
	sendsEvents  bool                  // a broadcaster of its own does more than log them
	declared     map[*types.Func]*body // live or not
	functions    map[ast.Node]*function
	methods      map[string][]*function   // by name
	owners       map[*types.Var]*function // of parameters
	flows        map[types.Object][]flow
	writes       map[types.Object][]write
	calls        map[*ast.CallExpr]*call
	setElsewhere map[types.Object]bool    // by code that this program does not reach
	embedded     map[*types.TypeName]bool // the types that others embed
}

// reach is the search for live code. A method is live if it is named, or if its type is used and an interface or a library may call it.
type reach struct {
	*code
	cache      *load.Cache
	live       map[*body]bool
	used       map[*types.TypeName]bool
	handed     map[*types.TypeName]bool
	selected   map[string]bool
	hasManager bool          // without one, controller-runtime calls nothing back
	waiting    []*types.Func // the methods of used types that are not live yet
}

func liveCode(cache *load.Cache, indexes []*index) *code {
	r := &reach{
		code: &code{
			declared: map[*types.Func]*body{}, functions: map[ast.Node]*function{}, methods: map[string][]*function{}, owners: map[*types.Var]*function{},
			flows: map[types.Object][]flow{}, writes: map[types.Object][]write{}, calls: map[*ast.CallExpr]*call{}, setElsewhere: map[types.Object]bool{}, embedded: map[*types.TypeName]bool{},
		},
		cache: cache, live: map[*body]bool{}, used: map[*types.TypeName]bool{}, handed: map[*types.TypeName]bool{}, selected: map[string]bool{"ServeHTTP": true},
	}
	for _, x := range indexes {
		maps.Copy(r.declared, x.functions)
		for _, b := range x.start {
			r.add(b)
		}
	}
	for done := 0; done < len(r.bodies); {
		for ; done < len(r.bodies); done++ {
			r.visit(r.bodies[done])
		}
		for _, method := range r.waiting {
			receiver, _ := pointee(method.Signature().Recv().Type()).(*types.Named)
			if r.selected[method.Name()] || (r.hasManager && library.CallsBack(method.Name())) || (method.Exported() && receiver != nil && r.handed[receiver.Obj()] && isServer(receiver)) {
				r.add(r.declared[method])
			}
		}
	}
	for _, b := range r.declared {
		for _, f := range b.flows {
			if v, ok := f.into.(*types.Var); ok && !r.live[b] && v.Kind() != types.LocalVar {
				r.setElsewhere[v] = true
			}
		}
	}
	r.sendsEvents = r.selected["StartRecordingToSink"] || r.selected["StartRecordingToSinkWithContext"]
	return r.code
}

// isServer reports whether libraries may call any exported method of a type that they are handed. Of a reconciler they call only their own.
func isServer(t *types.Named) bool {
	for method := range t.Methods() {
		if method.Name() == "Reconcile" {
			return false
		}
	}
	return true
}

func (r *reach) add(b *body) {
	if b != nil && !r.live[b] {
		r.live[b], r.bodies = true, append(r.bodies, b)
	}
}

func (r *reach) visit(b *body) {
	for _, used := range b.uses {
		if f, ok := used.(*types.Func); ok {
			r.add(r.declared[f])
		} else {
			r.use(used.Type())
		}
	}
	for _, name := range b.selected {
		r.selected[name] = true
	}
	for _, t := range b.handed {
		if named, ok := pointee(t).(*types.Named); ok {
			r.handed[named.Obj()] = true
		}
	}
	if b.object != nil && b.object.Signature().Recv() != nil {
		r.methods[b.object.Name()] = append(r.methods[b.object.Name()], b.function)
	}
	for _, f := range b.functions {
		r.functions[f.node] = f
		for _, param := range f.params {
			r.owners[param] = f
		}
	}
	for _, f := range b.flows {
		r.flows[f.into] = append(r.flows[f.into], f)
	}
	for _, w := range b.writes {
		r.writes[w.holder] = append(r.writes[w.holder], w)
	}
	for _, c := range b.calls {
		r.calls[c.CallExpr] = c
		r.hasManager = r.hasManager || libraryName(c.callee()) == runtimePkg+"manager.New"
	}
}

func (r *reach) use(t types.Type) {
	named, ok := types.Unalias(t).(*types.Named)
	if !ok || r.used[named.Obj()] || r.cache.IsOutside(named.Obj().Pkg()) {
		return
	}
	r.used[named.Obj()] = true
	for method := range named.Origin().Methods() {
		r.waiting = append(r.waiting, method)
	}
	if fields, ok := named.Underlying().(*types.Struct); ok {
		for field := range fields.Fields() {
			if inner, ok := pointee(field.Type()).(*types.Named); ok && field.Embedded() {
				r.embedded[inner.Obj()] = true
			}
			r.use(field.Type()) // a pointer's value is made somewhere, and used there
		}
	}
}
