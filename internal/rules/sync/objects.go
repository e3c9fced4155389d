package sync

import (
	"fmt"
	"slices"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/sync/pairing"
	"github.com/rbacbot/rbacbot/internal/rules/sync/ruleset"
)

func (c *checker) missingObjects() {
	for _, missing := range groupBy(filter(c.Declared, c.IsMissing), func(p *pairing.Pair) string { return p.File }) {
		file := missing[0].File
		old, hasOld := c.OldScheme(file)
		switch {
		case !c.Sources.File(file).Exists:
			c.missingFile(missing)
		case hasOld && !c.IsGated(file):
			c.oldScheme(old, missing)
		default:
			// The objects of an entry come and go together, so they share their repairs.
			for _, together := range groupBy(missing, func(p *pairing.Pair) string { return fmt.Sprint(p.Entry(), p.Former == nil) }) {
				for _, p := range together {
					c.missingObject(p, together)
				}
			}
		}
	}
}

// due returns the first render that should have a declared object.
func due(p *pairing.Pair) *object.Render {
	return p.Views[max(slices.IndexFunc(p.Views, func(v pairing.View) bool { return v.Expected }), 0)].Render
}

// declaredAt returns the lines of rbac.yaml that bring objects about.
func declaredAt(pairs ...*pairing.Pair) []object.Span {
	var spans []object.Span
	for _, p := range pairs {
		spans = append(spans, p.Declared.At)
		for _, grant := range p.Declared.Grants {
			spans = append(spans, grant.At)
		}
	}
	return spans
}

func facts(pairs []*pairing.Pair, suffix string) []string {
	all := make([]string, len(pairs))
	for i, p := range pairs {
		all[i] = p.String() + suffix
	}
	return all
}

func (c *checker) missingFile(missing []*pairing.Pair) {
	first, name := missing[0], c.templates.Name(missing[0].File)
	c.report(first.File, rules.Finding{
		Rule: MissingFile, Key: name, Facts: facts(missing, ""), At: first.Declared.At, Related: declaredAt(missing...), Witness: due(first).Variant,
		Message: fmt.Sprintf("%s does not exist, but %s puts %s there. Create the file, or remove the declaration.", name, line(first.Declared.At), pairing.Names(missing)),
	},
		func() rules.Repair { return c.templates.File(first.File) },
		func() rules.Repair { return c.entries.UndeclareObjects(missing) })
}

func (c *checker) oldScheme(old pairing.Sighting, missing []*pairing.Pair) {
	at, name := c.Sources.MetadataAt(old.Object, pairing.Labels, declaration.KindLabel), c.templates.Name(old.Template)
	c.report(old.Template, rules.Finding{
		Rule: OldScheme, Key: name, At: at, Related: append(declaredAt(missing...), c.surroundings(old.Object, at.Start())...), Witness: old.Render.Variant,
		Message: fmt.Sprintf("%s renders a role of kind %s, from before Deckhouse 1.78, where %s declares %s. Migrate the file, or keep both schemes behind the version gate.",
			name, object.Quote(old.Labels[declaration.KindLabel]), line(missing[0].Declared.At), pairing.Names(missing)),
	})
}

func (c *checker) missingObject(p *pairing.Pair, together []*pairing.Pair) {
	f := rules.Finding{Rule: MissingObject, Key: p.String(), At: p.Declared.At, Related: declaredAt(p), Witness: due(p).Variant}
	if p.Former != nil {
		old := p.Former.Sightings[0]
		f.At, f.Witness = old.Field("metadata", "name").Span(), old.Render.Variant
		f.Related = append(f.Related, c.surroundings(old.Object, f.At.Start())...)
		f.Message = fmt.Sprintf("%s, which %s declares, renders under the name %s. Give it the declared name.", p.Describe(), line(p.Declared.At), object.Quote(old.Name))
		c.report(p.File, f,
			func() rules.Repair { return c.templates.Rename(together) },
			func() rules.Repair { return c.entries.KeepNames(together) })
		return
	}
	file := c.Sources.File(p.File)
	if after := c.templates.Place(p); len(file.Lines) > 0 {
		f.Related = append(f.Related, file.Span(max(after, 1), min(after+1, len(file.Lines))), file.Whole())
	}
	f.Message = fmt.Sprintf("%s declares %s, but %s does not render it%s. Add it there, or remove the declaration.",
		line(p.Declared.At), p.Describe(), c.templates.Name(p.File), unlessDefault(due(p)))
	c.report(p.File, f,
		func() rules.Repair { return c.templates.Add(together) },
		func() rules.Repair { return c.entries.UndeclareObjects(together) })
}

func (c *checker) extraObjects() {
	for _, p := range c.Undeclared {
		s, owned := c.Owned(p)
		if !owned {
			continue
		}
		at := s.Field("metadata", "name").Span()
		f := rules.Finding{Rule: ExtraObject, Key: p.String(), At: at, Related: c.surroundings(s.Object, at.Start()), Witness: s.Render.Variant}
		granted := c.Granted(p)
		f.Facts = append(permissionFacts(p, granted, ""), f.Key)
		lineage, key := c.Grantee(s.Object)
		switch {
		case p.Successor != nil:
			f.Message = fmt.Sprintf("%s is not declared: %s names this role %s. Rename it.", p.Describe(), line(p.Successor.Declared.At), object.Quote(p.Successor.Name))
			c.report(p.File, f, func() rules.Repair { return c.templates.Rename([]*pairing.Pair{p.Successor}) })
			continue
		case len(granted) == 0:
			f.Message = p.Describe() + " has no rules and is not declared in `rbac.yaml`. Remove it."
		default:
			f.Message = fmt.Sprintf("%s grants %s%s, but `rbac.yaml` does not declare this role. Remove it, or declare its rules under %s.",
				p.Describe(), ruleset.Describe(granted), unlessDefault(s.Render), object.Quote(string(lineage)+"."+key))
		}
		f.Related = append(c.entriesFor(granted), f.Related...)
		c.report(p.File, f,
			func() rules.Repair { return c.templates.Remove(p) },
			func() rules.Repair { return c.entries.DeclareRole(p, s) })
	}
}

func (c *checker) wrongFile(p *pairing.Pair) {
	i := slices.IndexFunc(p.Sightings, func(s pairing.Sighting) bool { return s.Template != p.File })
	if i < 0 {
		return
	}
	s := p.Sightings[i]
	at := s.Field("metadata", "name").Span()
	c.report(p.File, rules.Finding{
		Rule: WrongFile, Key: p.String(), At: at, Related: append(declaredAt(p), c.surroundings(s.Object, at.Start())...), Witness: s.Render.Variant,
		Message: fmt.Sprintf("%s renders from %s, but %s puts it in %s. Move it there.",
			p.Describe(), c.templates.Name(s.Template), line(p.Declared.At), c.templates.Name(p.File)),
	})
}

func (c *checker) staleCopies() {
	copies := c.Copies()
	for _, stale := range copies {
		// A copied role goes with its bindings.
		together := []*pairing.Pair{c.Pair(stale.ID)}
		if stale.Role.Name != "" {
			together = nil
			for _, other := range filter(copies, func(other pairing.Copy) bool { return other.Role == stale.Role }) {
				together = append(together, c.Pair(other.ID))
			}
		}
		relation := "duplicates"
		if stale.Kind != stale.Of.Kind {
			relation = "binds a copy of"
		}
		at := stale.Field("metadata", "name").Span()
		c.report(stale.Template, rules.Finding{
			Rule: StaleCopy, Key: stale.String(), At: at, Related: append(declaredAt(stale.Of), c.surroundings(stale.Object, at.Start())...), Witness: stale.Render.Variant,
			Message: fmt.Sprintf("%s %s %s, which %s declares, and would keep its rights alive once that is dropped. Remove it.",
				stale.Describe(), relation, stale.Of.Describe(), line(stale.Of.Declared.At)),
		}, func() rules.Repair { return c.templates.Remove(together...) })
	}
}
