package gocode

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/gocode/load"
	"github.com/rbacbot/rbacbot/internal/object"
)

// Reader reads the trees of one change, which share most of the work. It is not safe for concurrent use.
type Reader struct {
	cache   *load.Cache
	indexes map[*load.Package]*index
}

// NewReader returns one that has read nothing.
func NewReader() *Reader {
	return &Reader{cache: load.NewCache(), indexes: map[*load.Package]*index{}}
}

// Choice says which programs to read.
type Choice struct {
	Named   []string // folders of programs that count wherever they lie
	Changed []string // if not nil, only the programs that are made of one of these files
}

// aside matches the folders of programs that run as someone else: tests, tools, and clients for the command line.
var aside = regexp.MustCompile(`(^|/)(tests?|e2e|testing|integration|hack|tools?|scripts|examples?|samples?|demos?|docs?|benchmarks?|cli|[^/]*ctl|kubectl[-_][^/]*)(/|$)`)

// MayMatter reports whether a changed file can alter what a program needs.
func MayMatter(file string) bool { return load.IsSource(file) }

// Programs returns those of a tree that talk to the API server, by folder.
func (r *Reader) Programs(files load.Files, choice Choice) (programs []*Program) {
	loader := r.cache.Open(files)
	for _, main := range loader.Mains(func(dir string) bool { return !aside.MatchString(dir) || slices.Contains(choice.Named, dir) }) {
		dirs, outside := loader.Reach(main)
		imports := func(prefixes ...string) bool {
			return slices.ContainsFunc(outside, func(imported string) bool {
				return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(imported, prefix) })
			})
		}
		isChanged := func(file string) bool { return path.Base(file) == "go.mod" || slices.Contains(dirs, path.Dir(file)) }
		if !imports(runtimePath, "k8s.io/client-go") || (choice.Changed != nil && !slices.ContainsFunc(choice.Changed, isChanged)) {
			continue
		}
		// A program that takes kubectl's flags, and never asks for a pod's credentials, runs as its user.
		if p := r.program(loader, main); p.isForPods || !imports("k8s.io/cli-runtime") || slices.Contains(choice.Named, main) {
			programs = append(programs, p)
		}
	}
	return programs
}

func (r *Reader) program(loader *load.Loader, main string) (p *Program) {
	p = &Program{Dir: main}
	defer func() {
		// go/types is not made for hostile code with half of its imports missing.
		if failure := recover(); failure != nil {
			p.Needs, p.Unresolved, p.Unread = nil, nil, fmt.Sprint(failure)
		}
	}()
	loaded := loader.Program(main)
	p.Module, p.IsRoot = loaded.Module.Path, loaded.Module.Dir == main
	if loaded.Broken != "" {
		p.Unread = object.Quote(loaded.Broken) + " does not parse"
		return p
	}
	var indexes []*index
	for _, pkg := range loaded.Packages {
		if r.indexes[pkg] == nil {
			r.indexes[pkg] = newIndex(pkg)
		}
		indexes = append(indexes, r.indexes[pkg])
		for _, file := range pkg.Files {
			p.Files = append(p.Files, r.cache.Positions.File(file.Pos()).Name())
		}
	}
	findNeeds(loader, loaded, indexes, p)
	return p
}
