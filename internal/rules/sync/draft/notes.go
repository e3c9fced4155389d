package draft

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
)

// compare compiles the draft, pairs it with the render as `sync` will, and notes each difference.
func (b *builder) compare(crds declaration.CRDs) {
	d := module.Draft(unconditional(b.File), b.side.Files, b.side.Unit, crds).Declaration
	if !d.Usable() {
		for _, problem := range d.Problems {
			b.note("This must be settled before the file can be used: %s.", problem.Message)
		}
		return
	}
	m := compare.New(&b.side.Outcome, d, b.isExcluded)
	shared := map[string][]*compare.Pair{} // by what is to be said of them
	for _, p := range m.Declared {
		if len(p.Sightings) == 0 {
			b.noteMissing(m, p)
			continue
		}
		if !p.RendersFrom(p.File) {
			advice := "move from " + b.quoteFile(p.Sightings[0].Template) + " to " + b.quoteFile(p.File) + ", as `fix` moves no object"
			shared[advice] = append(shared[advice], p)
		}
		if keys := b.cautionEdges(p); keys != "" {
			advice := "`fix` will align the labels or annotations " + keys + " in " + b.quoteFile(p.File) + ". An entry has one set for all its objects, and a legacy role has none"
			shared[advice] = append(shared[advice], p)
		}
		if isSystemViewOrEdit(p.Declared) {
			b.noteModuleConfig(m, p)
		}
	}
	for _, advice := range slices.Sorted(maps.Keys(shared)) {
		b.note("%s: %s.", compare.Names(shared[advice]), advice)
	}
	for _, p := range m.Undeclared {
		if _, owned := m.Owned(p); owned && p.Successor == nil && !slices.Contains(b.Described, p.ID) {
			b.caution("%s cannot be declared, yet `sync` holds every legacy role and capability to this file; `fix` would remove it.", p.Describe())
		}
	}
}

// isExcluded reports whether `sync`, and so `fix`, leaves an object alone.
func (b *builder) isExcluded(id object.ID) bool { return b.side.Exclusions.HasObject("sync", id) }

func (b *builder) quoteFile(file string) string { return object.Quote(b.inModule(file)) }

func isSystemViewOrEdit(o *declaration.Object) bool {
	return userRole{lineage: o.Source.Lineage, key: o.Source.Key}.hasModuleConfig()
}

// noteMissing explains a declared object that does not render.
func (b *builder) noteMissing(m *compare.Comparison, p *compare.Pair) {
	_, isOld := m.OldScheme(p.File)
	switch {
	case p.Former != nil:
		b.note("%s will be renamed %s.", p.Former.Describe(), object.Quote(p.Name))
	case isSystemViewOrEdit(p.Declared) && isOld:
		b.note("Every declaration stands for %s, but %s holds the scheme from before Deckhouse 1.78. `fix` leaves it alone, and `sync` reports it until it is migrated. "+
			"Its rules are not declared here, so grant them under `system` before you delete it.",
			p.Describe(), b.quoteFile(p.File))
	case isSystemViewOrEdit(p.Declared):
		b.caution("Every declaration stands for %s; `fix` would create it, and give the subsystem's %ss %s.",
			p.Describe(), p.Declared.Source.Key, ruleset.Describe(m.Permissions(&p.Declared.Object)))
	default:
		b.note("%s is declared, and renders under another name; rename it in %s.", p.Describe(), b.quoteFile(p.File))
	}
}

// cautionEdges cautions about the metadata that decides who collects a role. It returns the other keys that differ.
func (b *builder) cautionEdges(p *compare.Pair) string {
	var keys, edges []string
	for _, d := range p.Differences() {
		if d.DeclaresMore() || d.RendersMore() {
			edges = append(edges, d.Key)
		} else {
			keys = append(keys, d.Key)
		}
	}
	if len(edges) > 0 {
		b.caution("%s differs in %s from what its level and `module.yaml` give; `fix` would change who collects it.", p.Describe(), object.QuoteAll(edges))
	}
	return object.QuoteAll(keys)
}

// noteAccounts notes what the accounts' templates say and their entries do not, or the reverse.
func (b *builder) noteAccounts() {
	having := func(test func(compare.Rendered) bool) (names []string) {
		for _, i := range b.items {
			if i.used && i.Kind == object.ServiceAccount && slices.ContainsFunc(i.pair.Sightings, test) {
				names = append(names, i.Name)
			}
		}
		return names
	}
	if names := having(func(s compare.Rendered) bool { return s.Automount == nil }); names != nil {
		b.note("`%s` is true for %s, as Kubernetes takes it to be where a template leaves it out. Set it to false once the pods mount the token themselves.",
			compare.AutomountKey, object.QuoteAll(names))
	}
	for _, key := range secretKeys {
		if names := having(func(s compare.Rendered) bool { return s.Field(key).Item(0).Node != nil }); names != nil {
			b.note("The `%s` of %s stay in the templates: this file has no key for them.", key, object.QuoteAll(names))
		}
	}
}

// noteModuleConfig compares the rule that the format adds to the system capabilities `view` and `edit`.
func (b *builder) noteModuleConfig(m *compare.Comparison, p *compare.Pair) {
	declared, granted := m.Permissions(&p.Declared.Object), m.Granted(p)
	if lacking := ruleset.Filter(declared, func(q object.Permission) bool { return !ruleset.Serves(granted, q) }); len(lacking) > 0 {
		b.caution("Every declaration gives %s %s; `fix` would add that.", p.Describe(), ruleset.Describe(lacking))
	}
	if extra := ruleset.Filter(granted, func(q object.Permission) bool { return b.isOwnConfig(q) && !declared.Has(q) }); len(extra) > 0 {
		b.caution("%s grants %s, which no declaration does; `fix` would remove that.", p.Describe(), ruleset.Describe(extra))
	}
	if i := b.byID[p.ID]; !i.presence.always() {
		b.caution("%s renders %s, but a declaration gives it no condition; `fix` would grant its rule on the module's ModuleConfig always.", p.Describe(), under(i.written, i.presence))
	}
}

func (b *builder) isOwnConfig(p object.Permission) bool {
	return p.APIGroup == "deckhouse.io" && p.Resource == "moduleconfigs" && p.ResourceName == b.module.Unit.Name
}

// noteUnseen notes the objects that are written and never render, and the branches that no variant entered.
func (b *builder) noteUnseen() {
	seen := map[object.Origin]bool{}
	for _, r := range b.module.Renders {
		for _, o := range r.Objects {
			seen[o.Field("kind").Origin()] = true
		}
	}
	// A folder that cannot be read has failed the render already.
	_ = fs.WalkDir(b.module.Files, b.module.Unit.File("templates"), func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(path.Base(file), "_") {
			return nil
		}
		for _, d := range b.module.Sources.File(file).Documents {
			if at := (object.Origin{File: file, Line: d.KindLine}); (object.ID{Kind: d.Kind}).IsRBAC() && !seen[at] {
				name, _ := d.Literal(b.module.Unit.Name)
				b.note("%s %s is written in %s under %s, does not render under any values, and is not declared.",
					d.Kind, object.Quote(name), b.quoteFile(file), object.Quote(cmp.Or(conditionOf(b.module.Guards(at)), "no condition")))
			}
		}
		return nil
	})
	if overlays := b.module.Unit.Editions; len(overlays) > 1 {
		b.caution("The edition overlays %s were not read; declare the roles that they add with `rbacbot fix --follow templates`, or `fix` would remove them.", object.QuoteAll(overlays[1:]))
	}
	for _, gap := range b.module.Gaps {
		b.note("Line %d of %s was not seen in full: %s.", gap.Line, b.quoteFile(gap.File), strings.TrimSuffix(gap.Reason, "."))
	}
}
