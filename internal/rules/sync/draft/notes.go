package draft

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
)

// except compiles the draft, pairs it with the render as `sync` will, and states each difference as an exception.
func (b *builder) except(crds declaration.CRDs) {
	d := module.Draft(b.File, b.module.Files, b.module.Unit, crds).Declaration
	if !d.Usable() {
		for _, problem := range d.Problems {
			b.note("This must be settled before the file can be used: %s.", problem.Message)
		}
		return
	}
	drafted := b.module.With(d)
	d.Exceptions = slices.DeleteFunc(b.exceptions(drafted, drafted.Objects()), func(e *declaration.Exception) bool { return len(e.Facts) == 0 })
	b.Exceptions = d.Exceptions
	for _, condition := range d.Conditions() {
		b.proposed[condition.Text] = true
	}
}

func (b *builder) quoteFile(file string) string { return object.Quote(b.inModule(file)) }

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
					d.Kind, object.Quote(name), b.quoteFile(file), object.Quote(cmp.Or(source.Joined(b.module.Guards(at)), "no condition")))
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
