package copies

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/rbacbot/rbacbot/internal/crd"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/markers"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// Survey is the copies of a repository, in base and head. It reads and renders only what it is asked about. Close it after use.
type Survey struct {
	*render.Change

	// Shared is for what a check works out once for a survey and for those of its edited heads.
	Shared map[any]any

	sides object.Sides[*side]
	*memo
}

// memo is what the surveys of all edited heads have in common.
type memo struct {
	unedited *render.Change
	names    func() []string // of the files that may be part of a copy, on either side
	crds     func() crd.Index
	baseCRDs func() crd.Index
	cache    *rbac.Cache

	outside   []string   // the files of no chart; nil until needed
	additions []Addition // nil until needed

	markers   map[content][]markers.Marker
	manifests map[content][]*object.Object
	charts    map[string]render.Loaded
	links     map[[2]*Place][]*link
	gaps      []object.Gap
}

type content struct{ file, text string }

// side is the places of one tree.
type side struct {
	*Survey
	files   *tree.Tree
	is      object.Side
	sources *source.Set
	modules map[string]string // by folder

	runs    func() []*markers.Run
	written func() []*Place // all but markers
	marked  func() []*Place
	trials  map[string]*render.Outcome // of the charts that an edit reaches
}

// Open starts the survey of a change.
func Open(c *render.Change) *Survey {
	s := &Survey{Change: c, Shared: map[any]any{}, memo: &memo{
		unedited: c, cache: rbac.NewCache(), markers: map[content][]markers.Marker{}, manifests: map[content][]*object.Object{},
		charts: map[string]render.Loaded{}, links: map[[2]*Place][]*link{},
	}}
	s.names, s.crds = sync.OnceValue(s.list), sync.OnceValue(func() crd.Index { return crd.Find(c.Head, crd.Everywhere) })
	s.baseCRDs = sync.OnceValue(func() crd.Index { return crd.Find(c.Base, crd.Everywhere) })
	if s.sides.Head = s.newSide(c.Head, object.Head); c.Diff != nil {
		s.sides.Base = s.newSide(c.Base, object.Base)
	}
	return s
}

func (s *Survey) newSide(files *tree.Tree, is object.Side) *side {
	d := &side{Survey: s, files: files, is: is, sources: source.NewSet(files), modules: map[string]string{}}
	d.runs, d.written, d.marked = sync.OnceValue(d.findRuns), sync.OnceValue(d.findPlaces), sync.OnceValue(d.findMarkers)
	return d
}

// Close ends the renders of charts.
func (s *Survey) Close() {
	for _, loaded := range s.charts {
		loaded.Close()
	}
}

// WithHead returns the survey of an edited head, and what the edited places render without and with the edits.
func (s *Survey) WithHead(files *tree.Tree, whole bool) (edited *Survey, before, after []*object.Render, err error) {
	edited = &Survey{Change: render.NewChange(s.Change.WithHead(files), s.Setup), Shared: s.Shared, memo: s.memo}
	head, changed := edited.newSide(files, object.Head), tree.Compare(s.Head, files).Files
	edited.sides, head.trials = object.Sides[*side]{Base: s.sides.Base, Head: head}, map[string]*render.Outcome{}
	for _, p := range s.sides.Head.written() {
		switch {
		case p.Form == Chart && unit.Affected(s.Head, p.Path, changed):
			trial, err := s.load(p.Path).WithHead(files, whole)
			if err != nil {
				return nil, nil, nil, err
			}
			head.trials[p.Path], before, after = trial.Edited.Head, append(before, trial.Before...), append(after, trial.After...)
		case p.Form != Chart && slices.ContainsFunc(p.files, func(file string) bool { return slices.Contains(changed, file) }):
			before, after = append(before, p.side.read(p.files)), append(after, head.read(p.files))
		}
	}
	return edited, before, after, nil
}

// settled returns the side that shows what is a copy of what: the base, or in a lint head as it was before any edit.
func (s *Survey) settled() *side {
	if s.sides.Base != nil {
		return s.sides.Base
	}
	return s.sides.Head
}

func (d *side) places() []*Place { return slices.Concat(d.marked(), d.written()) }

// All returns every copy of a side. It renders each chart that has rules.
func (s *Survey) All(which object.Side) (all []*Copy) {
	if d := *s.sides.Of(which); d != nil {
		for _, p := range d.places() {
			all = append(all, p.Copies()...)
		}
	}
	return all
}

// Naming returns head's copies in the places whose text has a word. Deckhouse modules have a declaration, and are left out.
func (s *Survey) Naming(word string) (all []*Copy) {
	for _, p := range s.sides.Head.places() {
		if !p.isModule && (p.Form == Markers || p.mentions(word)) {
			all = append(all, p.Copies()...)
		}
	}
	return all
}

// Gaps lists the charts that may hold a copy and do not render, and the programs that could not be read.
func (s *Survey) Gaps() []object.Gap { return s.gaps }

// AddGap notes something that a check could not see.
func (s *Survey) AddGap(gap object.Gap) { s.gaps = object.AppendNew(s.gaps, gap) }

// list walks head, without what belongs to others.
func (s *Survey) list() (names []string) {
	s.Head.PrefetchFolders(".")
	// What cannot be listed holds no copy.
	_ = fs.WalkDir(s.Head, ".", func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case e.IsDir() && slices.Contains([]string{"vendor", "node_modules", "testdata", ".git"}, e.Name()):
			return fs.SkipDir
		case e.Type().IsRegular():
			names = append(names, name)
		}
		return nil
	})
	if s.Diff != nil {
		names = append(names, s.ChangedFiles(func(name string) bool { return !s.Head.Exists(name) })...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !IsRead(name) || s.Excludes(name) })
}

// IsRead reports whether a file of that name may be part of a copy, or tell how one is made.
func IsRead(name string) bool {
	return !strings.Contains("/"+name, "/vendor/") &&
		(slices.Contains([]string{".go", ".sh", ".yaml", ".yml", ".json", ".tpl"}, path.Ext(name)) || path.Base(name) == "go.mod" || markers.IsMakefile(name))
}

// named lists the files whose names pass a test.
func (s *Survey) named(test func(name string) bool) []string {
	return slices.DeleteFunc(slices.Clone(s.names()), func(name string) bool { return !test(name) })
}

// holding keeps the files that have a word.
func (d *side) holding(word string, names []string) []string {
	d.Announce(d.files, ".") // each search has the time of one render
	d.files.Prefetch(names)
	return slices.DeleteFunc(names, func(name string) bool { return !bytes.Contains(d.text(name), []byte(word)) })
}

func (d *side) text(name string) []byte {
	data, _ := d.files.ReadFile(name) // a file that this side lacks is empty
	return unit.Text(data)
}
