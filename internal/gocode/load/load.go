// Package load reads the Go programs of a repository as data. It builds, runs and downloads nothing:
// what lies outside the repository is known only by the names that the repository uses.
package load

import (
	"bytes"
	"crypto/sha256"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Files is a repository.
type Files interface {
	fs.ReadDirFS
	fs.ReadFileFS
	ReadOptional(name string) ([]byte, error)
	Prefetch(names []string)
	PrefetchFolders(dir string)
}

// Package is a folder of Go files, without its tests.
type Package struct {
	Path, Dir string
	Files     []*ast.File
	Imports   []*Package // those of the repository
	Types     *types.Package
	Info      *types.Info
}

// Program is a `main` package and all that it imports from the repository.
type Program struct {
	Dir      string
	Module   *Module
	Packages []*Package // main comes last

	// With either of these it has no packages.
	Broken   string // a file that does not parse
	TooLarge bool
}

// MaxBytes bounds the source that is parsed for one change. Its syntax and types take some fifty times as much memory.
const MaxBytes = 24 << 20

// Cache lets several trees share the files and packages that they have alike. It is not safe for concurrent use.
type Cache struct {
	Positions *token.FileSet
	parsed    map[version]*ast.File // nil for a file that does not parse
	checked   map[string][]*Package // by folder
	outside   map[string]*types.Package
	size      atomic.Int64
}

type version struct {
	name string
	sum  [sha256.Size]byte
}

// NewCache returns one that has seen nothing.
func NewCache() *Cache {
	return &Cache{Positions: token.NewFileSet(), parsed: map[version]*ast.File{}, checked: map[string][]*Package{}, outside: map[string]*types.Package{}}
}

// Loader reads one tree.
type Loader struct {
	*Cache
	Step    func(dir string) // if set, it is told of each package that is read
	files   Files
	modules []*Module
	goFiles map[string][]string // by folder
	folders map[string]*folder
}

// folder is a package before it is checked.
type folder struct {
	dir     string
	files   []*ast.File
	imports []string
	broken  string
	skipped bool // for its size
	pkg     *Package
	visited bool
}

// Open lists the modules and Go files of a tree.
func (c *Cache) Open(files Files) *Loader {
	l := &Loader{Cache: c, files: files, goFiles: map[string][]string{}, folders: map[string]*folder{}}
	l.list(".")
	return l
}

func (l *Loader) list(dir string) {
	entries, _ := l.files.ReadDir(dir) // the tree keeps its own failures
	for _, e := range entries {
		switch name := path.Join(dir, e.Name()); {
		case e.IsDir() && !isSkipped(e.Name()):
			if dir == "." {
				l.files.PrefetchFolders(name)
			}
			l.list(name)
		case e.Name() == "go.mod":
			content, _ := l.files.ReadFile(name)
			l.modules = append(l.modules, readModule(dir, content))
		case IsSource(name) && !e.IsDir():
			l.goFiles[dir] = append(l.goFiles[dir], name)
		}
	}
}

func (l *Loader) step(dir string) {
	if l.Step != nil {
		l.Step(dir)
	}
}

// isSkipped reports whether a folder or file of that name holds none of the repository's own code.
func isSkipped(name string) bool {
	return name == "vendor" || name == "testdata" || name == "node_modules" || strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_")
}

// IsSource reports whether a file can be part of a program.
func IsSource(name string) bool {
	return (path.Base(name) == "go.mod" || (path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go"))) &&
		!slices.ContainsFunc(strings.Split(name, "/"), isSkipped)
}

var mainClause = regexp.MustCompile(`(?m)^(?:\x{FEFF})?package main\b`)

// Mains returns the folders of programs, among those that are wanted, in order.
func (l *Loader) Mains(wanted func(dir string, m *Module) bool) (dirs []string) {
	var firsts []string
	for dir, names := range l.goFiles {
		if m := l.ModuleOf(dir); m != nil && m.usesKubernetes() && wanted(dir, m) {
			firsts = append(firsts, names[0])
		}
	}
	l.files.Prefetch(firsts)
	for _, first := range firsts {
		for _, name := range l.goFiles[path.Dir(first)] {
			if content, built := l.source(name); built {
				if mainClause.Match(content) {
					dirs = append(dirs, path.Dir(name))
				}
				break
			}
		}
	}
	slices.Sort(dirs)
	return dirs
}

// source returns a file, if a build for Linux takes it.
func (l *Loader) source(name string) (content []byte, built bool) {
	content, _ = l.files.ReadOptional(name) // what cannot be read does not parse
	linux := build.Context{GOOS: "linux", GOARCH: "amd64", Compiler: "gc", ReleaseTags: build.Default.ReleaseTags}
	linux.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	matches, unreadable := linux.MatchFile("", path.Base(name))
	return content, matches || unreadable != nil
}

// Reach returns the folders that a program is made of, and what it imports from elsewhere. It only parses.
func (l *Loader) Reach(main string) (dirs, outside []string) {
	dirs = []string{main}
	for done := 0; done < len(dirs); {
		level := dirs[done:]
		l.step(level[0])
		l.parse(level)
		for _, dir := range level {
			for _, imported := range l.folders[dir].imports {
				if own, found := l.folderOf(imported, dir); !found {
					outside = append(outside, imported)
				} else if !slices.Contains(dirs, own) {
					dirs = append(dirs, own)
				}
			}
		}
		done += len(level)
	}
	return dirs, outside
}

// Program parses and checks the program in a folder.
func (l *Loader) Program(main string) *Program {
	p := &Program{Dir: main, Module: l.ModuleOf(main)}
	dirs, _ := l.Reach(main)
	for _, dir := range dirs {
		if p.Broken, p.TooLarge = l.folders[dir].broken, l.folders[dir].skipped; p.Broken != "" || p.TooLarge {
			return p
		}
	}
	for _, dir := range slices.Backward(dirs) {
		p.Packages = append(p.Packages, l.check(l.folders[dir]))
	}
	return p
}

// Vendored parses the copy of a dependency's package, if the module has one.
func (l *Loader) Vendored(m *Module, importPath string) (files []*ast.File) {
	dir := path.Join(m.Dir, "vendor", importPath)
	entries, _ := l.files.ReadDir(dir)
	for _, e := range entries {
		if name := e.Name(); path.Ext(name) == ".go" && !isBulk(name) && !strings.Contains(name, "deepcopy") {
			content, _ := l.files.ReadFile(path.Join(dir, name))
			if file := l.parseFile(path.Join(dir, name), content); file != nil {
				files = append(files, file)
			}
		}
	}
	return files
}

// isBulk reports whether a file is generated, large, and makes no calls that matter.
func isBulk(name string) bool {
	base := path.Base(name)
	return strings.HasSuffix(base, ".pb.go") || strings.HasSuffix(base, ".pb.gw.go") || (strings.HasPrefix(base, "zz_generated") && !strings.Contains(base, "deepcopy"))
}

// parse reads the folders that are new, on every core.
func (l *Loader) parse(dirs []string) {
	var names []string
	for _, dir := range dirs {
		if l.folders[dir] == nil {
			l.folders[dir] = &folder{dir: dir}
			names = append(names, slices.DeleteFunc(slices.Clone(l.goFiles[dir]), isBulk)...)
		}
	}
	l.files.Prefetch(names)
	versions, fresh := make([]version, len(names)), make([]*ast.File, len(names))
	var parsing sync.WaitGroup
	for lane, lanes := 0, runtime.GOMAXPROCS(0); lane < lanes; lane++ {
		parsing.Go(func() {
			for i := lane; i < len(names); i += lanes {
				if content, built := l.source(names[i]); built {
					versions[i] = version{names[i], sha256.Sum256(content)}
					if fresh[i] = l.parsed[versions[i]]; fresh[i] == nil && l.size.Add(int64(len(content))) <= MaxBytes {
						fresh[i] = l.parseFile(names[i], content)
					}
				}
			}
		})
	}
	parsing.Wait()
	for i, file := range fresh {
		switch f := l.folders[path.Dir(names[i])]; {
		case file != nil:
			l.parsed[versions[i]], f.files = file, append(f.files, file)
			for _, spec := range file.Imports {
				if imported := strings.Trim(spec.Path.Value, "\"`"); !slices.Contains(f.imports, imported) {
					f.imports = append(f.imports, imported)
				}
			}
		case versions[i].name != "":
			f.broken, f.skipped = names[i], l.size.Load() > MaxBytes
		}
	}
}

func (c *Cache) parseFile(name string, content []byte) *ast.File {
	file, err := parser.ParseFile(c.Positions, name, content, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	if strings.Contains(path.Base(name), "deepcopy") && ast.IsGenerated(file) {
		for _, decl := range file.Decls {
			if function, ok := decl.(*ast.FuncDecl); ok {
				function.Body = nil // the signatures say all
			}
		}
	}
	return file
}
