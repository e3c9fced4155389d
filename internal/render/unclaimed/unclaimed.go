// Package unclaimed reports what a change does in files that no source renders.
package unclaimed

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/render/static"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
	"github.com/rbacbot/rbacbot/internal/unseen"
)

// usage is what a review does with a file, and in which unit.
type usage struct {
	use  static.Use
	unit unit.Unit
}

// Grants reports the changed roles and bindings that none of the jobs reviews, in whichever shard. Deployed
// says what deployments do with the changed files, and seen holds what the jobs of this shard found.
func Grants(c *render.Change, jobs []render.Job, deployed map[string]static.Use, seen *report.Report) (units []report.Unit) {
	net := static.Net{Base: c.Base, Head: c.Head, Diff: c.Diff, Gains: map[string][]int{}}
	for _, change := range seen.Changes {
		if change.Direction == report.Gained {
			net.Gains[change.File] = append(net.Gains[change.File], change.Line)
		}
	}
	for _, name := range c.EditedFiles() {
		used := sync.OnceValue(func() usage { return usageOf(c, name, jobs, deployed[name]) })
		if gaps := net.Gaps(name, func() static.Use { return used().use }); len(gaps) > 0 {
			units = append(units, render.InPart(used().unit, gaps...))
		}
	}
	return units
}

// usageOf returns the most that any job does with a file, on either side.
func usageOf(c *render.Change, name string, jobs []render.Job, deployed static.Use) usage {
	best := usage{deployed, unit.Unit{Path: path.Dir(name), Kind: unit.Manifests}}
	if output, isTemplate := unit.TemplateOf(name); isTemplate && c.Diff != nil && c.Diff.Touches(output) && c.Head.Exists(output) {
		best.use = static.AsInput
	}
	base, head := c.Layouts()
	l := head
	if !c.Head.Exists(name) {
		l = base
	}
	if k := l.KustomizationAt(path.Dir(name)); k != nil && len(l.Users(name)) > 0 {
		best.unit = *k
	}
	chart, owned := l.Owner(name)
	if owned {
		best.use = max(best.use, static.Undeployed)
		if c.Config.Excludes(chart) {
			best.use = static.AsInput
		}
	}
	for _, job := range jobs {
		use := static.Unread
		u := job.Current()
		if l == base && job.Base != nil && !u.IsStatic() {
			u = *job.Base // the chart's folder may have moved
		}
		switch {
		case u.IsStatic():
			use = max(static.UseIn(base, job.Base, name), static.UseIn(head, job.Head, name))
		case c.Config.NamesValues(name):
			use = static.AsInput
		case (owned && u.Path == chart) || ((owned || l.IsChartFile(name) || c.Diff != nil) && unit.Affected(l.Tree, u.Path, []string{name})):
			use = useInChart(l, u, name)
		}
		if use > best.use || (use == best.use && use > static.Unread) {
			best = usage{use, job.Current()}
		}
	}
	return best
}

// useInChart returns what a chart or a module does with a file that can affect it.
func useInChart(l *unit.Layout, u unit.Unit, name string) static.Use {
	inFolder := func(folder string) bool { return strings.Contains("/"+name, "/"+folder+"/") }
	_, packaged := l.Package(path.Dir(name))
	_, owned := l.Owner(name)
	switch base := path.Base(name); {
	case !packaged: // a link leads to it
		return static.AsTemplate
	case owned && (inFolder("templates") || (inFolder("crds") && u.Kind == unit.Chart && unit.IsManifestName(name))):
		return static.AsTemplate
	case l.IsChartFile(name):
		return static.AsTemplate
	case !owned:
		return static.Unread
	case base == "values.yaml" || base == "values.schema.json" || inFolder("ci") || (u.Kind == unit.Module && (base == "rbac.yaml" || inFolder("openapi"))):
		return static.AsInput
	case u.Kind == unit.Chart && strings.HasPrefix(base, "values"):
		return static.IdleValues
	}
	return static.Undeployed
}

// Pointers accounts for the submodules and files of Git LFS that are not at hand, unless one of the units has done so.
func Pointers(c *render.Change, reviewed []report.Unit) (units []report.Unit) {
	var told []object.Gap
	for _, u := range reviewed {
		told = append(told, u.Gaps...)
	}
	for _, u := range pointed(c, reviewed) {
		gap := unseen.Pointed(u)
		isTold := slices.ContainsFunc(told, func(g object.Gap) bool { return g.File == gap.File && (g.HidesRBAC || !gap.HidesRBAC) })
		if c.Overlaps(u.Path) && !isTold && !c.Excludes(u.Path) {
			told, units = append(told, gap), append(units, render.InPart(unit.Loose(u.Path), gap))
		}
	}
	return units
}

// pointed lists in a lint all of them; in a review those that changed, or that give values to a reviewed unit.
func pointed(c *render.Change, reviewed []report.Unit) (found []tree.Unseen) {
	places := c.Paths
	if c.Diff != nil {
		found, places = slices.Clone(c.Diff.Unseen), nil
		for _, u := range reviewed {
			places = append(places, c.Config.Unit(u.Path).ValuesFiles()...)
		}
	}
	for _, place := range places {
		found = append(found, c.Head.UnseenBelow(place)...)
	}
	return found
}
