package gocode

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/gocode/library"
	"github.com/rbacbot/rbacbot/internal/gocode/load"
)

// index is what one package's code does with values, for every program that imports it.
type index struct {
	functions map[*types.Func]*body
	start     []*body // what runs when the package is loaded
}

// body is a top-level function, or a package's variables: what is live or dead as a whole.
type body struct {
	*function
	uses      []types.Object // functions and types
	selected  []string       // the names of methods that it calls with no knowledge of whose they are
	handed    []types.Type   // what it passes to libraries
	functions []*function    // itself, and the literals in it
	calls     []*call
	literals  []term // composite ones of libraries' types
	flows     []flow
	writes    []write
}

// function is a declared one or a literal.
type function struct {
	pkg     *load.Package
	object  *types.Func // nil for a literal
	node    ast.Node
	parent  *function // of a literal
	params  []*types.Var
	named   []*types.Var // its results, if they have names
	returns [][]ast.Expr
	spreads bool // its last parameter takes any number
}

// term is an expression and the function that it stands in.
type term struct {
	ast.Expr
	in *function
}

func (t term) info() *types.Info      { return t.in.pkg.Info }
func (t term) with(e ast.Expr) term   { return term{e, t.in} }
func (t term) staticType() types.Type { return t.info().TypeOf(t.Expr) }

type call struct {
	*ast.CallExpr
	in *function
}

func (c *call) arg(i int) term {
	if i < 0 || i >= len(c.Args) {
		return term{nil, c.in}
	}
	return term{c.Args[i], c.in}
}

// callee returns what is called, without parentheses and type arguments.
func (c *call) callee() term { return term{withoutTypeArguments(c.Fun, c.in.pkg.Info), c.in} }

func withoutTypeArguments(e ast.Expr, info *types.Info) ast.Expr {
	var generic ast.Expr
	switch e := ast.Unparen(e).(type) {
	case *ast.IndexExpr:
		generic = e.X
	case *ast.IndexListExpr:
		generic = e.X
	default:
		return e
	}
	if _, isVariable := objectOf(generic, info).(*types.Var); isVariable {
		return ast.Unparen(e)
	}
	return generic
}

// method returns the receiver and the name, if the call is written as that of a method.
func (c *call) method() (receiver term, name string) {
	if selector, ok := c.callee().Expr.(*ast.SelectorExpr); ok && qualifier(selector, c.in.pkg.Info) == nil {
		return term{selector.X, c.in}, selector.Sel.Name
	}
	return term{}, ""
}

// flow is a value that is put into a variable or a field, or into something that it contains.
type flow struct {
	into   types.Object
	from   term // with no expression, something unknown
	result int  // which of the expression's results
	isRow  bool // it fills a struct that has no name: a table, which a loop treats alike
}

// write sets a member of a library's value: `role.Rules = …`, `Options{LeaderElection: …}`, `u.SetKind(…)`.
type write struct {
	holder types.Object // the variable or field that holds the value, if any
	owner  types.Type
	name   string
	from   term
}

func newIndex(pkg *load.Package) *index {
	x := &index{functions: map[*types.Func]*body{}}
	for _, file := range pkg.Files {
		for _, decl := range file.Decls {
			b := &body{function: &function{pkg: pkg, node: decl}}
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				if b.object, _ = pkg.Info.Defs[decl.Name].(*types.Func); b.object == nil || decl.Body == nil {
					continue
				}
				if x.functions[b.object] = b; decl.Recv == nil && (decl.Name.Name == "init" || decl.Name.Name == "main") {
					x.start = append(x.start, b)
				}
				b.enter(b.function, decl.Type, decl.Body)
			case *ast.GenDecl:
				for _, spec := range decl.Specs {
					if value, ok := spec.(*ast.ValueSpec); ok && (value.Names[0].Name != "_" || value.Type == nil) {
						b.walk(b.function, value)
					}
				}
				x.start = append(x.start, b)
			}
		}
	}
	return x
}

func (b *body) enter(f *function, signature *ast.FuncType, code *ast.BlockStmt) {
	b.functions = append(b.functions, f)
	f.params, f.named = variables(signature.Params, f.pkg.Info), variables(signature.Results, f.pkg.Info)
	if list := signature.Params.List; len(list) > 0 {
		_, f.spreads = list[len(list)-1].Type.(*ast.Ellipsis)
	}
	b.walk(f, code)
}

// variables has nil for each that has no name.
func variables(fields *ast.FieldList, info *types.Info) (list []*types.Var) {
	if fields == nil {
		return nil
	}
	for _, field := range fields.List {
		if len(field.Names) == 0 {
			list = append(list, nil)
		}
		for _, name := range field.Names {
			v, _ := info.Defs[name].(*types.Var)
			list = append(list, v)
		}
	}
	return list
}

func (b *body) walk(f *function, code ast.Node) {
	info := f.pkg.Info
	ast.Inspect(code, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			b.enter(&function{pkg: f.pkg, node: n, parent: f}, n.Type, n.Body)
			return false
		case *ast.IfStmt:
			if fixed := info.Types[n.Cond].Value; fixed != nil && fixed.String() == "false" {
				if n.Else != nil {
					b.walk(f, n.Else)
				}
				return false
			}
		case *ast.Ident:
			switch used := info.Uses[n].(type) {
			case *types.Func:
				if b.uses = append(b.uses, used.Origin()); isAbstract(used) {
					b.selected = append(b.selected, n.Name)
				}
			case *types.TypeName:
				b.uses = append(b.uses, used)
			}
		case *ast.CallExpr:
			b.call(&call{n, f})
		case *ast.CompositeLit:
			b.literal(term{n, f}, n)
		case *ast.ReturnStmt:
			f.returns = append(f.returns, n.Results)
		case *ast.AssignStmt:
			b.assign(f, n.Lhs, n.Rhs, n.Tok == token.ASSIGN || n.Tok == token.DEFINE)
		case *ast.ValueSpec:
			var names []ast.Expr
			for _, name := range n.Names {
				names = append(names, name)
			}
			b.assign(f, names, n.Values, true)
		case *ast.SendStmt:
			b.assign(f, []ast.Expr{n.Chan}, []ast.Expr{n.Value}, true)
		case *ast.RangeStmt:
			b.assign(f, []ast.Expr{n.Key}, []ast.Expr{n.X}, false)
			b.assign(f, []ast.Expr{n.Value}, []ast.Expr{n.X}, true)
		case *ast.TypeSwitchStmt:
			if binding, ok := n.Assign.(*ast.AssignStmt); ok {
				for _, clause := range n.Body.List {
					b.flows = append(b.flows, flow{into: info.Implicits[clause], from: term{binding.Rhs[0], f}})
				}
			}
		}
		return true
	})
}

// isAbstract reports whether a method is that of an interface.
func isAbstract(f *types.Func) bool {
	receiver := f.Signature().Recv()
	return receiver != nil && types.IsInterface(receiver.Type())
}

func (b *body) assign(f *function, left, right []ast.Expr, isPlain bool) {
	for i, into := range left {
		if into == nil || len(right) == 0 {
			continue
		}
		from, result := term{right[0], f}, i
		if len(right) == len(left) {
			from.Expr, result = right[i], 0
		}
		if !isPlain {
			from.Expr = nil
		}
		if holder := holderOf(into, f.pkg.Info); holder != nil {
			b.flows = append(b.flows, flow{into: holder, from: from, result: result})
			continue
		}
		// `cfg.Impersonate.UserName = …` writes a member of cfg, and one of cfg.Impersonate.
		for member, ok := into.(*ast.SelectorExpr); ok; member, ok = member.X.(*ast.SelectorExpr) {
			holder := holderOf(member.X, f.pkg.Info)
			if b.writes = append(b.writes, write{holder, f.pkg.Info.TypeOf(member.X), member.Sel.Name, from}); holder != nil {
				break
			}
		}
	}
}

// holderOf returns the variable, field or constant that an expression is, points to, or is an element of.
func holderOf(e ast.Expr, info *types.Info) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.StarExpr:
		return holderOf(e.X, info)
	case *ast.UnaryExpr:
		return holderOf(e.X, info)
	case *ast.IndexExpr:
		return holderOf(e.X, info)
	}
	switch o := objectOf(e, info).(type) {
	case *types.Var:
		return o.Origin()
	case *types.Const:
		return o
	}
	return nil
}

func objectOf(e ast.Expr, info *types.Info) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return info.ObjectOf(e)
	case *ast.SelectorExpr:
		return info.Uses[e.Sel]
	}
	return nil
}

// qualifier returns the package of `pkg.Name`, or nil.
func qualifier(selector *ast.SelectorExpr, info *types.Info) *types.Package {
	if id, ok := selector.X.(*ast.Ident); ok {
		if imported, ok := info.Uses[id].(*types.PkgName); ok {
			return imported.Imported()
		}
	}
	return nil
}

// libraryName returns "path.Name" for a function, variable or constant of a library, and else "".
func libraryName(t term) string {
	if selector, ok := t.Expr.(*ast.SelectorExpr); ok && t.info().Uses[selector.Sel] == nil {
		if p := qualifier(selector, t.info()); p != nil {
			return library.Canonical(p.Path(), selector.Sel.Name)
		}
	}
	return ""
}

var kindSetters = []string{"SetGroupVersionKind", "SetAPIVersion", "SetKind"}

func (b *body) call(c *call) {
	b.calls = append(b.calls, c)
	info := c.in.pkg.Info
	selector, ok := c.callee().Expr.(*ast.SelectorExpr)
	if !ok || info.Uses[selector.Sel] != nil {
		return
	}
	name := selector.Sel.Name
	b.selected = append(b.selected, name)
	for _, arg := range c.Args {
		b.handed = append(b.handed, info.TypeOf(arg))
	}
	switch {
	case slices.Contains(kindSetters, name):
		b.writes = append(b.writes, write{holder: holderOf(selector.X, info), name: name, from: c.arg(0)})
	case (strings.HasSuffix(name, "Var") || strings.HasSuffix(name, "VarP")) && len(c.Args) >= 4: // a flag, with its default
		b.assign(c.in, c.Args[:1], c.Args[len(c.Args)-2:][:1], true)
		b.assign(c.in, c.Args[:1], c.Args[:1], false)
	}
}

func (b *body) literal(t term, literal *ast.CompositeLit) {
	owner := t.staticType()
	switch fields := underlying(owner).(type) {
	case *types.Struct:
		_, isRow := pointee(owner).(*types.Struct)
		for i, element := range literal.Elts {
			if pair, ok := element.(*ast.KeyValueExpr); ok {
				b.flows = append(b.flows, flow{into: holderOf(pair.Key, t.info()), from: t.with(pair.Value), isRow: isRow})
			} else if i < fields.NumFields() {
				b.flows = append(b.flows, flow{into: fields.Field(i).Origin(), from: t.with(element), isRow: isRow})
			}
		}
	case *types.Basic, nil:
		b.literals = append(b.literals, t)
		for _, element := range literal.Elts {
			if pair, ok := element.(*ast.KeyValueExpr); ok {
				b.handed = append(b.handed, t.info().TypeOf(pair.Value))
				b.writes = append(b.writes, write{owner: owner, name: keyName(pair), from: t.with(pair.Value)})
			}
		}
	}
}

func keyName(pair *ast.KeyValueExpr) string {
	switch key := pair.Key.(type) {
	case *ast.Ident:
		return key.Name
	case *ast.BasicLit:
		return strings.Trim(key.Value, "\"`")
	}
	return ""
}

// pointee returns a type without pointers and aliases. It may be nil.
func pointee(t types.Type) types.Type {
	for t != nil {
		pointer, ok := types.Unalias(t).(*types.Pointer)
		if !ok {
			return types.Unalias(t)
		}
		t = pointer.Elem()
	}
	return nil
}

func underlying(t types.Type) types.Type {
	if t = pointee(t); t == nil {
		return nil
	}
	return t.Underlying()
}

// typeName returns "path.Name" for a named type or a pointer to one, and else "".
func typeName(t types.Type) string {
	if named, ok := pointee(t).(*types.Named); ok && named.Obj().Pkg() != nil {
		return named.Obj().Pkg().Path() + "." + named.Obj().Name()
	}
	return ""
}
