package load

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/gocode/library"
)

// check gives a folder its types. Those that rest on a library's functions stay invalid, so errors are the rule.
func (l *Loader) check(f *folder) *Package {
	if f.visited {
		return f.pkg // nil in a cycle of imports
	}
	f.visited = true
	own := map[string]*types.Package{}
	var imports []*Package
	for _, imported := range f.imports {
		if dir, found := l.folderOf(imported, f.dir); found {
			if p := l.check(l.folders[dir]); p != nil {
				own[imported], imports = p.Types, append(imports, p)
			}
		}
	}
	importPath := l.importPath(f.dir)
	for _, p := range l.checked[f.dir] {
		if p.Path == importPath && slices.Equal(p.Files, f.files) && slices.Equal(p.Imports, imports) {
			f.pkg = p
			return p
		}
	}
	l.step(f.dir)
	for _, file := range f.files {
		l.declareOutside(file, own)
	}
	f.pkg = &Package{Path: importPath, Dir: f.dir, Files: f.files, Imports: imports, Info: &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Implicits: map[ast.Node]types.Object{}, Instances: map[*ast.Ident]types.Instance{},
	}}
	checker := types.Config{Error: func(error) {}, DisableUnusedImportCheck: true, FakeImportC: true, Importer: importer(func(imported string) (*types.Package, error) {
		if p := own[imported]; p != nil {
			return p, nil
		}
		return l.outsidePackage(imported), errOutside // with an error, the checker goes on and is silent about names that the package lacks
	})}
	f.pkg.Types, _ = checker.Check(importPath, l.Positions, f.files, f.pkg.Info)
	l.checked[f.dir] = append(l.checked[f.dir], f.pkg)
	return f.pkg
}

var errOutside = errors.New("outside the repository")

type importer func(path string) (*types.Package, error)

func (i importer) Import(path string) (*types.Package, error) { return i(path) }

// IsOutside reports whether a package only stands in for one that is not in the repository.
func (c *Cache) IsOutside(p *types.Package) bool { return p != nil && c.outside[p.Path()] == p }

var (
	majorVersion = regexp.MustCompile(`/v\d+$`)
	apiPath      = regexp.MustCompile(`/(apis?|typed|informers|externalversions|listers|applyconfigurations?)/`)
)

func (c *Cache) outsidePackage(importPath string) *types.Package {
	if c.outside[importPath] == nil {
		name := importPath
		if !apiPath.MatchString(name) {
			name = majorVersion.ReplaceAllString(name, "")
		}
		name, _, _ = strings.Cut(strings.TrimPrefix(path.Base(name), "go-"), ".")
		c.outside[importPath] = types.NewPackage(importPath, strings.ReplaceAll(name, "-", ""))
	}
	return c.outside[importPath]
}

// declareOutside gives the stand-in packages each name that a file uses as a type.
func (c *Cache) declareOutside(file *ast.File, own map[string]*types.Package) {
	imports := map[string]*types.Package{}
	for _, spec := range file.Imports {
		if imported := strings.Trim(spec.Path.Value, "\"`"); own[imported] == nil {
			if p := c.outsidePackage(imported); spec.Name != nil {
				imports[spec.Name.Name] = p
			} else {
				imports[p.Name()] = p
			}
		}
	}
	var declare func(...ast.Expr)
	declare = func(exprs ...ast.Expr) {
		for _, e := range exprs {
			switch e := e.(type) {
			case *ast.SelectorExpr:
				if qualifier, ok := e.X.(*ast.Ident); ok && imports[qualifier.Name] != nil {
					c.outsideType(imports[qualifier.Name], e.Sel.Name)
				}
			case *ast.StarExpr:
				declare(e.X)
			case *ast.Ellipsis:
				declare(e.Elt)
			case *ast.IndexExpr:
				declare(e.Index)
			case *ast.IndexListExpr:
				declare(e.Indices...)
			}
		}
	}
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.CompositeLit:
			declare(n.Type)
		case *ast.Field:
			declare(n.Type)
		case *ast.ValueSpec:
			declare(n.Type)
		case *ast.TypeSpec:
			declare(n.Type)
		case *ast.TypeAssertExpr:
			declare(n.Type)
		case *ast.ArrayType:
			declare(n.Elt)
		case *ast.MapType:
			declare(n.Key, n.Value)
		case *ast.ChanType:
			declare(n.Value)
		case *ast.TypeSwitchStmt:
			for _, clause := range n.Body.List {
				declare(clause.(*ast.CaseClause).List...)
			}
		case *ast.CallExpr:
			switch fun := ast.Unparen(n.Fun).(type) {
			case *ast.Ident:
				if fun.Name == "new" {
					declare(n.Args...)
				}
			case *ast.StarExpr, *ast.IndexExpr, *ast.IndexListExpr:
				declare(fun)
			}
		}
		return true
	})
}

// outsideType declares a type of which only the conventions of API types are known: DeepCopy, and a list's Items.
func (c *Cache) outsideType(p *types.Package, name string) types.Type {
	if known := p.Scope().Lookup(name); known != nil {
		return known.Type()
	}
	if canonical := library.Canonical(p.Path(), name); canonical != p.Path()+"."+name {
		dot := strings.LastIndex(canonical, ".")
		target := c.outsideType(c.outsidePackage(canonical[:dot]), canonical[dot+1:])
		p.Scope().Insert(types.NewTypeName(token.NoPos, p, name, target))
		return target
	}
	var underlying types.Type = types.Typ[types.Invalid]
	if item, isList := strings.CutSuffix(name, "List"); isList && item != "" && name != "ObjectList" {
		underlying = types.NewStruct([]*types.Var{types.NewField(token.NoPos, p, "Items", types.NewSlice(c.outsideType(p, item)), false)}, nil)
	}
	named := types.NewNamed(types.NewTypeName(token.NoPos, p, name, nil), underlying, nil)
	self := types.NewParam(token.NoPos, p, "", named)
	copied := types.NewTuple(types.NewParam(token.NoPos, p, "", types.NewPointer(named)))
	named.AddMethod(types.NewFunc(token.NoPos, p, "DeepCopy", types.NewSignatureType(self, nil, nil, nil, copied, false)))
	p.Scope().Insert(named.Obj())
	return named
}
