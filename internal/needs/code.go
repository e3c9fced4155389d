package needs

import (
	"io/fs"
	"path"
	"slices"
	"sync"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/crd"
	"github.com/rbacbot/rbacbot/internal/gocode"
	"github.com/rbacbot/rbacbot/internal/markers"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// Code is the Go programs of one tree.
type Code struct {
	*gocode.Tree
	files    *tree.Tree
	settings *config.Config
	crds     func() crd.Index
	announce func(dir string)

	resolved   map[*gocode.Program]*gocode.Program
	marked     map[string][]object.Permission
	candidates map[string]*candidate
}

// Read opens a tree's programs. Announce, if set, is told of each before it is read.
func Read(reader *gocode.Reader, files *tree.Tree, settings *config.Config, announce func(dir string)) *Code {
	var named []string
	for _, p := range settings.Programs {
		named = append(named, p.Path)
	}
	programs := reader.Open(files, named)
	programs.Excludes = settings.Excludes
	programs.OnStep(announce)
	return &Code{
		Tree: programs, files: files, settings: settings, announce: announce,
		crds:     sync.OnceValue(func() crd.Index { return crd.Find(files, crd.Everywhere) }),
		resolved: map[*gocode.Program]*gocode.Program{}, marked: map[string][]object.Permission{}, candidates: map[string]*candidate{},
	}
}

// MayExist tells quickly whether a folder may belong with Go code: there is a module in it, around it, or beside one of those.
func MayExist(files *tree.Tree, dir string) bool {
	for ; ; dir = path.Dir(dir) {
		if files.Exists(path.Join(dir, "go.mod")) {
			return true
		}
		if dir == "." {
			break
		}
	}
	entries, _ := files.ReadDir(".")
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.IsDir() && files.Exists(e.Name()+"/go.mod") })
}

// Written returns a program as its source has it, or nil if there is none to judge.
func (c *Code) Written(main string) *gocode.Program {
	if !slices.Contains(c.Mains(main), main) {
		return nil
	}
	if c.announce != nil {
		c.announce(main)
	}
	return c.Program(main)
}

// Resolved is Written, with the resources that the repository's CRDs tell.
func (c *Code) Resolved(main string) *gocode.Program {
	p := c.Written(main)
	if p != nil && c.resolved[p] == nil {
		c.resolved[p] = p.Resolved(c.crds, func() []object.Permission { return c.markedIn(p) })
	}
	return c.resolved[p]
}

// markedIn returns what the markers in a program's files ask for.
func (c *Code) markedIn(p *gocode.Program) []object.Permission {
	if c.marked[p.Dir] == nil {
		c.marked[p.Dir] = []object.Permission{}
		for _, file := range p.Files {
			source, _ := c.files.ReadFile(file)
			for _, m := range markers.Read(file, source) {
				c.marked[p.Dir] = append(c.marked[p.Dir], object.Permissions(m.Rule)...)
			}
		}
	}
	return c.marked[p.Dir]
}

// maxRivals bounds the programs that are read to tell whose a chart is.
const maxRivals = 24

// Near returns the folders of the programs that a chart or a folder may deploy: the nearest, and those that the configuration names.
func (c *Code) Near(dir string) (mains []string) {
	for mains = c.Mains(dir); len(mains) == 0 && dir != "."; mains = c.Mains(dir) {
		dir = path.Dir(dir)
	}
	if len(mains) > maxRivals {
		mains = nil
	}
	for _, p := range c.settings.Programs {
		mains = object.AppendNew(mains, p.Path)
	}
	return mains
}

// candidate returns nil for a folder with no program.
func (c *Code) candidate(main string) *candidate {
	if p := c.Resolved(main); p != nil && c.candidates[main] == nil {
		c.candidates[main] = newCandidate(p, c.markedIn(p))
		c.candidates[main].isAlone = len(c.Mains(p.ModuleDir)) == 1
	}
	return c.candidates[main]
}

// Ties finds which programs run as the accounts of a place. It goes by what they needed in an earlier tree, if one is given and has them.
func (c *Code) Ties(p *Place, earlier *Code) []Tie {
	var candidates []*candidate
	for _, main := range c.Near(p.Path) {
		found := c.candidate(main)
		if earlier != nil && found != nil {
			if old := earlier.candidate(main); old != nil && old.Unread == "" {
				found = old
			}
		}
		if found != nil {
			candidates = append(candidates, found)
		}
	}
	return p.ties(candidates, c.settings)
}
