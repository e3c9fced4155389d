package review

import (
	"path"
	"slices"

	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// layout tells which files of one tree are plain manifests, and which belong to kustomizations.
type layout struct {
	*unit.Index
	files *tree.Tree
	other *layout // the other side's; in a lint, an empty tree's

	deployed *graphs // in head's; see workspace.graphs
}

// layouts returns those of base and head.
func (w *workspace) layouts() (base, head *layout) {
	if w.layout == nil {
		before := w.base
		if before == nil {
			before = tree.Empty()
		}
		w.layout = &layout{Index: unit.NewIndex(w.head), files: w.head}
		w.layout.other = &layout{Index: unit.NewIndex(before), files: before, other: w.layout}
	}
	return w.layout.other, w.layout
}

// isPlain reports whether a file is a plain manifest. One that a kustomization
// starts or ceases to list is not: unlisted, it is not deployed.
func (l *layout) isPlain(name string) bool {
	info, err := l.files.Lstat(name)
	if err != nil || info.IsDir() || !l.IsManifest(name) {
		return false
	}
	return len(l.Users(name)) == 0 && !slices.ContainsFunc(l.other.Users(name), func(dir string) bool { return l.Kustomization(dir) != nil })
}

func (l *layout) plainFiles(dir string) []string {
	entries, _ := l.files.ReadDir(dir) // a folder that one side lacks is empty there
	var names []string
	for _, e := range entries {
		if name := path.Join(dir, e.Name()); l.isPlain(name) {
			names = append(names, name)
		}
	}
	return names
}

// kustomizationAt returns the kustomization in a folder as a unit, or nil.
func (l *layout) kustomizationAt(dir string) *unit.Unit {
	if k := l.Kustomization(dir); k == nil || k.IsComponent() {
		return nil
	}
	return staticUnit(dir, unit.Kustomization, []string{dir})
}

func staticUnit(dir string, kind unit.Kind, sources []string) *unit.Unit {
	if len(sources) == 0 {
		return nil
	}
	return &unit.Unit{Path: dir, Kind: kind, Sources: slices.Compact(slices.Sorted(slices.Values(sources)))}
}

// pairing pairs the kustomizations and manifests of base with those of head.
type pairing struct {
	*workspace
	before, after *layout
	names         []string          // the files to start from
	formerNames   map[string]string // of the files that were moved unchanged

	// taken holds the sources that another folder's unit is compared with, and that are no unit of their own.
	taken map[string]bool
}

// staticPairs lists the kustomizations and manifests units to review.
func (w *workspace) staticPairs() []pair {
	p := &pairing{workspace: w, taken: map[string]bool{}}
	p.before, p.after = w.layouts()
	if w.diff != nil {
		p.names = slices.Clone(w.diff.Files)
	} else {
		for _, root := range w.paths {
			p.names = append(p.names, p.after.Files(root)...)
		}
	}
	p.names = slices.DeleteFunc(p.names, func(name string) bool { return !p.after.CouldMatter(name) && !p.before.CouldMatter(name) })
	p.findMoves()
	return append(p.kustomizations(), p.manifests()...)
}

func (p *pairing) findMoves() {
	p.formerNames = map[string]string{}
	gone := map[string][]string{} // by content
	for _, name := range p.names {
		if !p.after.files.Exists(name) {
			content, _ := p.before.files.ReadFile(name) // what cannot be read is empty
			gone[string(content)] = append(gone[string(content)], name)
		}
	}
	for _, name := range p.names {
		if len(gone) == 0 || p.before.files.Exists(name) {
			continue
		}
		content, _ := p.after.files.ReadFile(name)
		if alike := gone[string(content)]; len(alike) > 0 {
			// Files that move together keep their order.
			p.formerNames[name], gone[string(content)] = alike[0], alike[1:]
		}
	}
}

func (p *pairing) formerName(name string) string {
	if former, moved := p.formerNames[name]; moved {
		return former
	}
	return name
}

// selects reports whether a kustomization lies at or below one of the paths, or is the nearest around one.
func (p *pairing) selects(dir string) bool {
	return !p.config.Excludes(dir) && slices.ContainsFunc(p.paths, func(root string) bool {
		around := root
		for around != "." && p.after.Kustomization(around) == nil && p.before.Kustomization(around) == nil {
			around = path.Dir(around)
		}
		return unit.Within(dir, root) || dir == around
	})
}

func (p *pairing) isTop(l *layout, dir string) bool {
	k := l.Kustomization(dir)
	return k != nil && slices.Contains(l.Tops(k.Path, p.selects), dir)
}

func (p *pairing) kustomizations() []pair {
	dirs := map[string]bool{}
	for _, name := range p.names {
		for _, dir := range slices.Concat(p.before.Tops(name, p.selects), p.after.Tops(name, p.selects)) {
			dirs[dir] = true
		}
	}
	var pairs []pair
	for _, dir := range sortedKeys(dirs) {
		if base, head := p.before.kustomizationAt(dir), p.after.kustomizationAt(dir); head != nil && p.isTop(p.after, dir) {
			if base == nil {
				base = p.predecessor(*head)
			}
			pairs = append(pairs, pair{Base: base, Head: head})
		}
	}
	for _, dir := range sortedKeys(dirs) {
		if base := p.before.kustomizationAt(dir); base != nil && p.after.kustomizationAt(dir) == nil && !p.taken[dir] {
			pairs = append(pairs, pair{Base: base, Head: p.remains(*base)})
		}
	}
	return slices.DeleteFunc(pairs, func(both pair) bool {
		return (!p.before.mayHoldRBAC(both.Base) && !p.after.mayHoldRBAC(both.Head)) ||
			((both.Base == nil || p.before.isPostRenderer(*both.Base)) && (both.Head == nil || p.after.isPostRenderer(*both.Head)))
	})
}

// isPostRenderer reports whether a kustomization lies in a chart's folder and needs a file that Git lacks: the chart's output.
func (l *layout) isPostRenderer(u unit.Unit) bool {
	dir, packaged := l.Package(u.Path)
	return packaged && (dir != "." || path.Dir(u.Path) == ".") &&
		slices.ContainsFunc(l.Parts(u.Path), func(k *unit.KustomizationFile) bool { return len(k.Missing) > 0 })
}

func (l *layout) mayHoldRBAC(u *unit.Unit) bool {
	return u != nil && (slices.ContainsFunc(l.Inputs(*u), func(name string) bool { return unit.MayBearOnAccess(l.files, name) }) ||
		slices.ContainsFunc(l.Parts(u.Path), func(k *unit.KustomizationFile) bool { return len(k.Gaps) > 0 }))
}

// predecessor returns what deployed the files of a new kustomization until now: plain
// manifests, and kustomizations that have moved or become its bases. It is nil if nothing did.
func (p *pairing) predecessor(added unit.Unit) *unit.Unit {
	replaced := func(name string) []string {
		return slices.DeleteFunc(p.before.Tops(p.formerName(name), p.selects), func(dir string) bool { return p.isTop(p.after, dir) })
	}
	sources := replaced(p.after.Kustomization(added.Path).Path)
	if len(sources) == 0 {
		for _, name := range p.after.Inputs(added) {
			if sources = append(sources, replaced(name)...); p.before.isPlain(p.formerName(name)) {
				sources = append(sources, p.formerName(name))
			}
		}
	}
	return p.take(added.Path, unit.Kustomization, sources)
}

// remains returns the files that a deleted kustomization leaves behind as plain manifests, or nil.
func (p *pairing) remains(gone unit.Unit) *unit.Unit {
	return p.take(gone.Path, unit.Manifests, slices.DeleteFunc(p.before.Inputs(gone), func(name string) bool { return !p.after.isPlain(name) }))
}

func (p *pairing) take(dir string, kind unit.Kind, sources []string) *unit.Unit {
	for _, source := range sources {
		p.taken[source] = true
	}
	return staticUnit(dir, kind, sources)
}

func (p *pairing) manifests() []pair {
	dirs := map[string]bool{}
	arrived := map[string][]string{} // the former names of the files that a folder took over
	for _, name := range p.names {
		dir, former := path.Dir(name), p.formerName(name)
		bears := func(l *layout) bool { return l.isPlain(name) && unit.MayBearOnAccess(l.files, name) }
		if !p.isReviewed(name) || (!bears(p.before) && !bears(p.after)) {
			continue
		}
		dirs[dir] = true
		if former != name && p.before.isPlain(former) && p.isReviewed(former) && p.config.Unit(dir).Namespace == p.config.Unit(path.Dir(former)).Namespace {
			arrived[dir], p.taken[former] = append(arrived[dir], former), true
		}
	}
	own := func(l *layout, dir string) []string {
		return slices.DeleteFunc(l.plainFiles(dir), func(name string) bool { return p.taken[name] || p.config.Excludes(name) })
	}
	var pairs []pair
	for _, dir := range sortedKeys(dirs) {
		base, head := staticUnit(dir, unit.Manifests, append(own(p.before, dir), arrived[dir]...)), staticUnit(dir, unit.Manifests, own(p.after, dir))
		if base != nil || head != nil {
			pairs = append(pairs, pair{Base: base, Head: head})
		}
	}
	return pairs
}

func (p *pairing) isReviewed(name string) bool {
	return !p.taken[name] && !p.config.Excludes(name) && slices.ContainsFunc(p.paths, func(root string) bool { return unit.Within(name, root) })
}
