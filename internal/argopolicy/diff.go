package argopolicy

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// Holder is whose access is judged: a subject, everyone who signs in, or anonymous callers.
type Holder struct {
	Kind report.PolicyHolder
	Name string // empty for the last two
}

// Change is a region in which one holder's access differs.
type Change struct {
	Holder
	Region
	Gained bool
	Except []Region // the parts of it in which head's answer is the other one

	Via     string // the role that brings it, or brought it
	Line    *Line  // the `p` line that allows it on the side that does
	Cause   Cause
	ByModes bool // the lines alone would not have changed it
	Dormant bool // exec, while the terminal is off
}

// Diff is who gains and loses what.
type Diff struct {
	Base, Head *Policy
	Changes    []Change // by holder, then by region

	// Approximate says why the changes may be incomplete, if so.
	Approximate string
}

// Compare judges every holder on both sides. A head that does not load has no changes, and
// neither has a project of head that does not; of the base, the lines that load count.
func Compare(base, head *Instance) *Diff {
	d := &Diff{Base: NewPolicy(base), Head: NewPolicy(withLoadedProjects(head, base))}
	if base.Settings == nil || head.Settings == nil {
		d.Base.Modes.Exec = d.Head.Modes.Exec // a side that does not show the flag has not flipped it
	}
	if !head.Loads() {
		return d
	}
	if d.regex() {
		d.Approximate = "in regex mode only the repository's own Applications are tried"
	}
	d.compare(Holder{Kind: report.Everyone})
	if d.Base.Modes.Anonymous || d.Head.Modes.Anonymous {
		d.compare(Holder{Kind: report.Anonymous})
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.Base.Subjects(), d.Head.Subjects())))) {
		kind := report.UserOrGroup
		if IsProjectRole(name) {
			kind = report.ProjectRole
		}
		d.compare(Holder{kind, name})
		d.Base.forget(name)
		d.Head.forget(name)
	}
	return d
}

// withLoadedProjects puts the base's version in place of each project that does not load.
func withLoadedProjects(head, base *Instance) *Instance {
	broken := map[string]bool{}
	for _, l := range head.Faults() {
		broken[l.Project] = true
	}
	if len(broken) == 0 {
		return head
	}
	loaded := *head
	loaded.lines = nil
	loaded.Projects = slices.Concat(
		slices.DeleteFunc(slices.Clone(head.Projects), func(p *Project) bool { return broken[p.Name] }),
		slices.DeleteFunc(slices.Clone(base.Projects), func(p *Project) bool { return !broken[p.Name] }))
	return &loaded
}

func (d *Diff) regex() bool { return d.Base.Modes.Regex || d.Head.Modes.Regex }

// allows reports whether a holder can do something, under the given modes.
func (d *Diff) allows(p *Policy, h Holder, r Request, modes Modes) bool {
	// While the terminal is off on both sides, a change to who may use it is still worth knowing.
	if (h.Kind == report.Anonymous && !modes.Anonymous) || (r.Resource == Exec && !modes.Exec && d.Base.Modes.Exec != d.Head.Modes.Exec) {
		return false
	}
	return p.can(h.Name, r, modes)
}

func (d *Diff) compare(h Holder) {
	var allowed, denied, gained, lost regionSet // the first two by head's answer
	var changed []Region
	for _, r := range d.regions(h) {
		request := r.Sample()
		now := d.allows(d.Head, h, request, d.Head.Modes)
		answer, direction, holds := &denied, &lost, d.Base
		if now {
			answer, direction, holds = &allowed, &gained, d.Head
		}
		answer.add(r)
		// What the default role brings or takes is shown once, for everyone.
		if now != d.allows(d.Base, h, request, d.Base.Modes) && (h.Name == "" || !d.allows(holds, Holder{}, request, holds.Modes)) {
			direction.add(r)
			changed = append(changed, r)
		}
	}
	for _, r := range changed {
		same, contrary := &lost, &allowed
		if gained.has[r] {
			same, contrary = &gained, &denied
		}
		if !isImplied(r, same, contrary) {
			d.Changes = append(d.Changes, d.explain(Change{Holder: h, Region: r, Gained: gained.has[r], Except: exceptions(r, contrary)}))
		}
	}
}

// isImplied reports whether a wider change says the same of a region, with no exception between the two.
func isImplied(r Region, same, contrary *regionSet) bool {
	between := contrary.covering(r)
	return slices.ContainsFunc(same.covering(r), func(outer Region) bool { return !slices.ContainsFunc(between, outer.covers) })
}

// exceptions returns the widest of the contrary regions within one.
func exceptions(r Region, contrary *regionSet) []Region {
	found := slices.DeleteFunc(contrary.around(r), func(inner Region) bool {
		return !r.covers(inner) || slices.ContainsFunc(contrary.covering(inner), r.covers)
	})
	slices.SortFunc(found, Region.compare)
	return found
}

// regions returns those in which a holder's access may differ.
func (d *Diff) regions(h Holder) []Region {
	own := []*holding{d.Base.holding(h.Name), d.Head.holding(h.Name)}
	everyone := []*holding{d.Base.holding(d.Base.DefaultRole()), d.Head.holding(d.Head.DefaultRole())}
	changed := differing(own[0], own[1])
	if h.Name == "" {
		own, changed = everyone, differing(everyone[0], everyone[1])
	}
	if d.regex() {
		if len(changed) == 0 && d.Base.Modes == d.Head.Modes {
			return nil
		}
		return d.applicationRegions()
	}
	var seeds []Region
	for _, g := range changed {
		seeds = append(seeds, g.affected()...)
		for _, pattern := range []string{g.Action, g.Object} {
			if _, complete := alternatives(pattern); !complete {
				d.Approximate = "the braces of " + object.Quote(pattern) + " have too many alternatives to try"
			}
		}
	}
	// The default role's `applications, get` decides whether a subject's own logs and exec lines work.
	viewChanged := d.Base.DefaultRole() != d.Head.DefaultRole() || len(differing(everyone[0], everyone[1])) > 0
	if viewChanged || d.Base.Modes != d.Head.Modes {
		for _, side := range own {
			for r := range side.boundaries().has {
				if d.switches(h, r.Operation) || (viewChanged && r.needsGet()) {
					seeds = append(seeds, r)
				}
			}
		}
	}
	if seeds = slices.DeleteFunc(seeds, func(r Region) bool { return !d.exists(r.Operation) }); len(seeds) == 0 {
		return nil
	}
	regions, complete := refine(seeds, own[0].boundaries(), own[1].boundaries(), everyone[0].boundaries(), everyone[1].boundaries())
	if !complete {
		d.Approximate = "its patterns overlap in too many ways to try them all"
	}
	return regions
}

// switches reports whether the modes make the two sides judge an operation differently.
func (d *Diff) switches(h Holder, o Operation) bool {
	was, is := d.Base.Modes, d.Head.Modes
	return (h.Kind == report.Anonymous && was.Anonymous != is.Anonymous) ||
		(o.Inside() && (was.Inherits != is.Inherits || was.FineGrained != is.FineGrained)) ||
		(o.Resource.Name == Logs && was.Logs != is.Logs) || (o.Resource.Name == Exec && was.Exec != is.Exec) ||
		(o.Action == "rollback" && was.Rollback != is.Rollback)
}

// exists leaves out what a side has no such thing as, and a rollback while it is just a sync.
func (d *Diff) exists(o Operation) bool {
	if o.Action == "rollback" {
		return d.Base.Modes.Rollback || d.Head.Modes.Rollback
	}
	return o.Resource.Name != "write-repositories" || (d.Base.Version.AtLeast(2, 14) && d.Head.Version.AtLeast(2, 14))
}

// differing returns the grants that only one side has, whatever roles lead to them.
func differing(a, b *holding) []*grant {
	sides := map[meaning]int{}
	for i, h := range []*holding{a, b} {
		for _, g := range h.grants {
			sides[g.meaning()] |= 1 << i
		}
	}
	return slices.DeleteFunc(slices.Concat(a.grants, b.grants), func(g *grant) bool { return sides[g.meaning()] == 0b11 })
}

func (d *Diff) applicationRegions() []Region {
	var regions []Region
	for _, o := range operations {
		if o.Resource.Shape != InProject || o.Resource.Name == ApplicationSets || !d.exists(o) {
			continue
		}
		for _, name := range slices.Concat(d.Base.Applications, d.Head.Applications) {
			regions = append(regions, Region{o, o.actions("*")[0], name})
		}
	}
	slices.SortFunc(regions, Region.compare)
	return slices.Compact(regions)
}
