package copies

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/crd"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/markers"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// moduleOf returns the folder of the Go module that a file lies in; the top, if there is none.
func (d *side) moduleOf(file string) string {
	dir := path.Dir(file)
	if _, known := d.modules[dir]; !known {
		if d.modules[dir] = dir; dir != path.Dir(dir) && !d.files.Exists(path.Join(dir, "go.mod")) {
			d.modules[dir] = d.moduleOf(dir)
		}
	}
	return d.modules[dir]
}

func isProgram(name string) bool {
	return path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go")
}

func isScript(name string) bool { return path.Ext(name) == ".sh" || markers.IsMakefile(name) }

// findRuns returns the calls of controller-gen, and the usual one for each module that has markers and shows none.
func (d *side) findRuns() (runs []*markers.Run) {
	programs := d.named(isProgram)
	if len(programs) == 0 {
		return nil
	}
	stated := map[string]bool{}
	state := func(files []string) {
		for _, file := range d.holding(markers.RunWord, files) {
			for _, run := range markers.Runs(file, d.moduleOf(file), d.text(file)) {
				if strings.Contains(run.Output, "$") {
					run.Output = markers.Usual(d.moduleOf(file)).Output
				}
				if i := slices.IndexFunc(runs, func(known *markers.Run) bool { return known.Output == run.Output }); i < 0 {
					runs = append(runs, &run)
				} else if strings.HasSuffix(run.Command, " manifests") {
					runs[i] = &run
				}
				stated[d.moduleOf(path.Join(run.Packages[0], "file"))] = true
			}
		}
	}
	// Where a Makefile says what is read, the rest of a large program need not be.
	if state(d.named(isScript)); len(runs) > 0 {
		programs = slices.DeleteFunc(programs, func(file string) bool {
			module := d.moduleOf(file)
			return stated[module] || (!d.files.Exists(markers.Usual(module).Output) && (d.Diff == nil || !d.Diff.Touches(file)))
		})
	}
	state(slices.Clone(programs))
	for _, file := range d.holding(markers.Word, programs) {
		if module := d.moduleOf(file); !stated[module] && d.isCurrent(file) {
			runs, stated[module] = append(runs, new(markers.Usual(module))), true
		}
	}
	return runs
}

// reads reports whether a run takes the markers of a file. One that is only guessed takes none from tests and examples.
func (d *side) reads(run *markers.Run, file string) bool {
	// controller-gen follows `...` into nested modules, but those usually have a run of their own.
	return run.Reads(file) && (!run.Guessed || (d.isCurrent(file) && unit.Within(run.Output, d.moduleOf(file))))
}

func (d *side) markersIn(file string) []markers.Marker {
	key := content{file, string(d.text(file))}
	if d.markers[key] == nil {
		d.markers[key] = markers.Read(file, []byte(key.text))
	}
	return d.markers[key]
}

// findMarkers returns a place for each run.
func (d *side) findMarkers() (places []*Place) {
	for _, run := range d.runs() {
		p := &Place{Form: Markers, Path: run.Output, side: d, sources: d.sources, crds: d.crds, isLoaded: true}
		p.files = d.holding(markers.Word, d.named(func(name string) bool { return isProgram(name) && d.reads(run, name) }))
		c := p.newCopy("")
		for _, file := range p.files {
			c.Markers = append(c.Markers, slices.DeleteFunc(slices.Clone(d.markersIn(file)), func(m markers.Marker) bool { return m.Flaw != markers.None })...)
		}
		for _, group := range object.GroupBy(c.Markers, func(m markers.Marker) object.ID { return m.Role(run.RoleName) }) {
			role := &Role{ID: group[0].Role(run.RoleName), File: group[0].At.File, markers: group, isGenerated: true}
			for _, m := range group {
				role.add(0, object.Permissions(m.Rule)...)
			}
			c.Roles = append(c.Roles, role)
		}
		if len(c.Roles) == 0 {
			continue
		}
		c.Run, p.copies, places = run, []*Copy{c}, append(places, p)
		if output := d.outputOf(c); output != nil {
			c.Account, c.builtIn = output.Account, output.builtIn
			for _, role := range output.Roles {
				if !role.isGenerated {
					c.Roles = append(c.Roles, new(*role))
					c.Roles[len(c.Roles)-1].isBorrowed = true
				}
			}
		}
	}
	return places
}

// AskedInVain returns the permissions of the markers under review that controller-gen ignores.
func (c *Copy) AskedInVain() ruleset.Set {
	asked := ruleset.Set{}
	d := c.place.side
	for _, file := range d.GoFiles() {
		for _, m := range d.Idle(d.is, file) {
			if c.Run.Reads(file) || d.moduleOf(file) == d.moduleOf(c.Run.Output) {
				asked.Insert(object.Permissions(m.Rule)...)
			}
		}
	}
	return asked
}

// outputOf returns the copy that is generated from some markers, or nil.
func (d *side) outputOf(marked *Copy) *Copy {
	for _, p := range d.written() {
		if p.Form != Manifests || !slices.Contains(p.files, marked.Path) {
			continue
		}
		for _, c := range p.Copies() {
			if c.Run != nil && c.Run.Output == marked.Path {
				return c
			}
		}
	}
	return nil
}

// runFor returns the run that writes a file, or nil.
func (d *side) runFor(file string) *markers.Run {
	if i := slices.IndexFunc(d.runs(), func(run *markers.Run) bool { return run.Output == file }); i >= 0 {
		return d.runs()[i]
	}
	return nil
}

func (d *side) isGenerated(file string) bool {
	return d.runFor(file) != nil || strings.HasSuffix("/"+file, "/"+markers.Usual(".").Output)
}

// MarkersOf returns the markers that controller-gen reads along with a Go file, or nil.
func (s *Survey) MarkersOf(which object.Side, file string) *Copy {
	d := cmp.Or(*s.sides.Of(which), s.sides.Head)
	for _, p := range d.marked() {
		if d.reads(p.copies[0].Run, file) {
			return p.copies[0]
		}
	}
	return nil
}

// Idle returns the markers of a Go file that controller-gen takes nothing from. It returns none where nothing shows that it is used.
func (s *Survey) Idle(which object.Side, file string) (idle []markers.Marker) {
	d := *s.sides.Of(which)
	found := d.markersIn(file)
	if len(found) == 0 || !s.isCurrent(strings.TrimSuffix(file, "_test.go")) {
		return nil
	}
	runs := slices.DeleteFunc(slices.Clone(d.runs()), func(run *markers.Run) bool { return !run.Reads(file) && d.moduleOf(run.Output) != d.moduleOf(file) })
	if len(runs) == 0 || (runs[0].Command == "" && !d.files.Exists(runs[0].Output) && s.MarkersOf(which, file) == nil) {
		return nil
	}
	isRead := slices.ContainsFunc(runs, func(run *markers.Run) bool { return run.Guessed || run.Reads(file) })
	for _, m := range found {
		if !isRead {
			m.Flaw, m.Problem = markers.Unread, "its package is not among the `paths` of "+object.Quote(runs[0].Command)+". Add it there, or move the marker"
		}
		if m.Flaw != markers.None {
			idle = append(idle, m)
		}
	}
	return idle
}

// GoFiles lists those that the change touches; in a lint, those that have markers.
func (s *Survey) GoFiles() []string {
	test := func(name string) bool {
		return path.Ext(name) == ".go" && IsRead(name) && s.Selects(name) && !s.Excludes(name)
	}
	if s.Diff != nil {
		return s.ChangedFiles(test)
	}
	return s.sides.Head.holding(markers.Word, s.named(test))
}

// Counting returns the markers of a Go file that controller-gen makes rules of.
func (s *Survey) Counting(which object.Side, file string) []markers.Marker {
	if len((*s.sides.Of(which)).markersIn(file)) == 0 {
		return nil
	}
	c := s.MarkersOf(which, file)
	if c == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.Markers), func(m markers.Marker) bool { return m.At.File != file })
}

// Definitions returns the CRDs of the whole repository.
func (s *Survey) Definitions(which object.Side) crd.Index {
	if which == object.Base {
		return s.baseCRDs()
	}
	return s.crds()
}
