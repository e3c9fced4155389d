package gocode

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/gocode/load"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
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

// Tree is the programs of one tree. Each is read when it is first asked for.
type Tree struct {
	*Reader
	Excludes func(dir string) bool // if set, the programs that are not even looked for
	loader   *load.Loader
	named    []string
	listed   map[string][]string
	programs map[string]*Program
}

// Open lists a tree's Go files. The programs in the named folders count whatever they look like.
func (r *Reader) Open(files load.Files, named []string) *Tree {
	return &Tree{Reader: r, loader: r.cache.Open(files), named: named, listed: map[string][]string{}, programs: map[string]*Program{}}
}

// OnStep has a function told of each package that is worked on.
func (t *Tree) OnStep(step func(dir string)) { t.loader.Step = step }

// MayMatter reports whether a changed file can alter what a program needs.
func MayMatter(file string) bool { return load.IsSource(file) }

// aside matches the folders of programs that run as someone else: tests, tools, and clients for the command line.
var aside = regexp.MustCompile(`(^|/)(tests?|e2e|testing|integration|hack|tools?|scripts|examples?|samples?|demos?|docs?|benchmarks?|cli|[^/]*ctl|kubectl[-_][^/]*)(/|$)`)

// Mains returns the folders of the programs in a folder and below it.
func (t *Tree) Mains(within string) []string {
	if _, known := t.listed[within]; !known {
		t.listed[within] = t.mains(func(dir string, _ *load.Module) bool { return unit.Within(dir, within) })
	}
	return slices.Clone(t.listed[within])
}

func (t *Tree) mains(wanted func(dir string, m *load.Module) bool) []string {
	return t.loader.Mains(func(dir string, m *load.Module) bool {
		return (!aside.MatchString(dir) || slices.Contains(t.named, dir)) && (t.Excludes == nil || !t.Excludes(dir)) && wanted(dir, m)
	})
}

// MadeOf returns the folders of the programs that some of the files are, or were, part of.
func (t *Tree) MadeOf(files []string) []string {
	mains := t.mains(func(_ string, m *load.Module) bool {
		return slices.ContainsFunc(files, func(file string) bool { return m.Uses(t.loader.ModuleOf(path.Dir(file))) })
	})
	return slices.DeleteFunc(mains, func(main string) bool {
		dirs, _ := t.loader.Reach(main)
		return !slices.ContainsFunc(files, func(file string) bool { return path.Base(file) == "go.mod" || slices.Contains(dirs, path.Dir(file)) })
	})
}

// Program returns the one in a folder that Mains lists, or nil if it does not talk to the API server from a pod.
func (t *Tree) Program(main string) *Program {
	if p, known := t.programs[main]; known {
		return p
	}
	t.programs[main] = nil
	_, outside := t.loader.Reach(main)
	imports := func(prefix string) bool {
		return slices.ContainsFunc(outside, func(imported string) bool { return strings.HasPrefix(imported, prefix) })
	}
	if imports(runtimePath) || imports(clientGo) {
		// One that takes kubectl's flags, and never asks for a pod's credentials, runs as its user.
		if p := t.read(main); p.isForPods || p.Unread != "" || !imports("k8s.io/cli-runtime") || slices.Contains(t.named, main) {
			t.programs[main] = p
		}
	}
	return t.programs[main]
}

func (t *Tree) read(main string) (p *Program) {
	p = &Program{Dir: main}
	defer func() {
		// Neither go/types nor the search is worth a failed review.
		if failure := recover(); failure != nil {
			p.Needs, p.Unresolved, p.Unread = nil, nil, "it could not be followed: "+object.Quote(fmt.Sprint(failure))
		}
	}()
	loaded := t.loader.Program(main)
	p.Module, p.ModuleDir = loaded.Module.Path, loaded.Module.Dir
	switch {
	case loaded.TooLarge:
		p.Unread = fmt.Sprintf("it takes more than %d MB of source", load.MaxBytes>>20)
		return p
	case loaded.Broken != "":
		p.Unread = object.Quote(loaded.Broken) + " does not parse, or cannot be read"
		return p
	}
	var indexes []*index
	for _, pkg := range loaded.Packages {
		if t.indexes[pkg] == nil {
			t.indexes[pkg] = newIndex(pkg)
		}
		indexes = append(indexes, t.indexes[pkg])
		for _, file := range pkg.Files {
			p.Files = append(p.Files, t.cache.Positions.File(file.Pos()).Name())
		}
	}
	findNeeds(t.loader, loaded, indexes, p)
	return p
}
