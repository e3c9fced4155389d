package review

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/rbacbot/rbacbot/internal/gitops"
	"github.com/rbacbot/rbacbot/internal/render/static"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// usage is what a review does with a file, and in which unit.
type usage struct {
	use  static.Use
	unit unit.Unit
}

// unaccounted reports the changed roles and bindings that none of a plan's jobs reviews, in whichever shard.
func (w *workspace) unaccounted(planned *plan, results []unitResult) unitResult {
	var part report.Report
	net := static.Net{Base: w.base, Head: w.head, Diff: w.diff, Gains: map[string][]int{}}
	for _, result := range results {
		for _, c := range result.Part.Changes {
			if c.Direction == report.Gained {
				net.Gains[c.File] = append(net.Gains[c.File], c.Line)
			}
		}
	}
	for _, name := range w.netFiles() {
		used := sync.OnceValue(func() usage { return w.usageOf(name, planned) })
		if gaps := net.Gaps(name, func() static.Use { return used().use }); len(gaps) > 0 {
			u := used().unit
			part.Units = append(part.Units, report.Unit{Path: u.Path, Kind: string(u.Kind), Status: report.Partial, Gaps: gaps})
		}
	}
	w.judgeGaps(&part)
	return unitResult{Part: part}
}

// netFiles lists the changed files but for those that were only moved; in a lint, all manifests.
func (w *workspace) netFiles() []string {
	p := &pairing{workspace: w}
	p.before, p.after = w.layouts()
	roots := w.paths
	if w.diff != nil {
		p.names, roots = slices.Clone(w.diff.Files), nil
	}
	for _, root := range roots {
		// What cannot be listed holds nothing.
		_ = fs.WalkDir(w.head, root, func(name string, e fs.DirEntry, err error) error {
			if err == nil && !e.IsDir() && unit.IsManifestName(name) {
				p.names = append(p.names, name)
			}
			return nil
		})
	}
	p.names = slices.DeleteFunc(p.names, func(name string) bool { return !p.isReviewed(name) || unit.PurposeOf(name) == unit.Illustration })
	p.after.files.Prefetch(p.names)
	p.before.files.Prefetch(p.names)
	p.findMoves()
	moved := map[string]bool{}
	for name, former := range p.formerNames {
		stays := path.Ext(name) == path.Ext(former) && unit.PurposeOf(name) == unit.PurposeOf(former)
		moved[name], moved[former] = stays, stays
	}
	return slices.DeleteFunc(p.names, func(name string) bool { return moved[name] })
}

// usageOf returns the most that any job does with a file, on either side.
func (w *workspace) usageOf(name string, planned *plan) usage {
	best := usage{planned.Deployed[name], unit.Unit{Path: path.Dir(name), Kind: unit.Manifests}}
	if output, isTemplate := unit.TemplateOf(name); isTemplate && w.diff != nil && w.diff.Touches(output) && w.head.Exists(output) {
		best.use = static.AsInput
	}
	base, head := w.layouts()
	l := head
	if !w.head.Exists(name) {
		l = base
	}
	if k := l.kustomizationAt(path.Dir(name)); k != nil && len(l.Users(name)) > 0 {
		best.unit = *k
	}
	chart, owned := l.Owner(name)
	if owned {
		best.use = max(best.use, static.Undeployed)
		if w.config.Excludes(chart) {
			best.use = static.AsInput
		}
	}
	for _, job := range planned.Jobs {
		use := static.Unread
		switch u := job.current(); {
		case job.Job != unitJob:
		case u.IsStatic():
			use = max(base.useIn(job.Base, name), head.useIn(job.Head, name))
		case w.isVariantFile(name):
			use = static.AsInput
		case (owned && u.Path == chart) || ((owned || l.IsChartFile(name) || w.diff != nil) && unit.Affected(l.files, u.Path, []string{name})):
			use = l.useInChart(u, name)
		}
		if use > best.use || (use == best.use && use > static.Unread) {
			best = usage{use, job.current()}
		}
	}
	return best
}

// useIn returns what a kustomization or a manifests unit, which may be nil, does with a file.
func (l *layout) useIn(u *unit.Unit, name string) (use static.Use) {
	if u != nil && slices.Contains(u.Sources, name) {
		return static.AsManifest
	}
	if u == nil || u.Kind != unit.Kustomization {
		return use
	}
	for _, source := range u.Sources {
		for _, k := range l.Parts(source) {
			use = max(use, l.useBy(k, name))
		}
	}
	return use
}

func (l *layout) useBy(k *unit.KustomizationFile, name string) (use static.Use) {
	if k.Path == name {
		return static.AsInput
	}
	for _, reference := range k.References {
		switch target, _ := l.files.Resolve(reference.Path); {
		case (target != name && reference.Path != name) || reference.Field == "configMapGenerator" || reference.Field == "secretGenerator":
		case reference.Field == "resources" || reference.Field == "bases":
			use = max(use, static.AsResource)
		default:
			use = static.AsInput
		}
	}
	return use
}

// useInChart returns what a chart or a module does with a file that can affect it.
func (l *layout) useInChart(u unit.Unit, name string) static.Use {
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

// deployedUses returns what the deployments that a change reaches do with its files.
func (w *workspace) deployedUses(reached [][2]*gitops.Deployment) map[string]static.Use {
	uses := map[string]static.Use{}
	if w.diff == nil {
		return uses
	}
	base, head := w.layouts()
	for _, name := range w.diff.Files {
		for _, both := range reached {
			for side, l := range []*layout{base, head} {
				if d := both[side]; d != nil {
					uses[name] = max(uses[name], l.useInDeployment(d, name))
				}
			}
		}
	}
	return uses
}

func (l *layout) useInDeployment(d *gitops.Deployment, name string) static.Use {
	isValues := slices.ContainsFunc(d.Sources, func(s *gitops.Source) bool { return slices.Contains(s.Variant.Files, name) })
	_, owned := l.Owner(name)
	switch {
	case isValues || d.Root.Root().Origin().File == name:
		return static.AsInput
	case !d.Reads(name) || owned:
		return static.Unread
	case hides(d, name) || strings.HasSuffix(name, "sonnet"): // it has a gap of its own
		return static.AsInput
	}
	use := static.Unread
	for _, dir := range l.Users(name) {
		use = max(use, l.useBy(l.Kustomization(dir), name))
	}
	return cmp.Or(use, static.AsResource)
}
