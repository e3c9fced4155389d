package sync

import (
	"fmt"
	"slices"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
)

func (c *checker) missingObjects() {
	for _, missing := range groupBy(filter(c.open(), c.isLost), func(p *compare.Pair) string { return p.File }) {
		file := missing[0].File
		old, hasOld := c.OldScheme(file)
		switch {
		case !c.Sources.File(file).Exists:
			c.missingFile(missing)
		case hasOld && !c.HasVersionGuard(file):
			c.oldScheme(old, missing)
		default:
			// The objects of an entry come and go together, which is one decision.
			for _, together := range groupBy(missing, func(p *compare.Pair) string { return fmt.Sprint(p.Entry(), p.Former == nil) }) {
				if together[0].Former == nil {
					c.missingObject(together)
				} else {
					c.renamed(together)
				}
			}
		}
	}
}

// due returns the first render that should have a declared object.
func due(p *compare.Pair) *object.Render {
	return p.Views[max(slices.IndexFunc(p.Views, func(v compare.View) bool { return v.Expected }), 0)].Render
}

// declaredAt returns the lines of rbac.yaml that bring objects about.
func declaredAt(pairs ...*compare.Pair) []object.Span {
	var spans []object.Span
	for _, p := range pairs {
		spans = append(spans, p.Declared.At)
		for _, grant := range p.Declared.Grants {
			spans = append(spans, grant.At)
		}
	}
	return spans
}

func facts(pairs []*compare.Pair, suffix string) []string {
	all := make([]string, len(pairs))
	for i, p := range pairs {
		all[i] = p.String() + suffix
	}
	return all
}

func (c *checker) missingFile(missing []*compare.Pair) {
	first, name := missing[0], c.templates.Name(missing[0].File)
	c.report(first.File, rules.Finding{
		Rule: MissingFile, Key: name, Faults: facts(missing, ""), At: first.Declared.At, Witness: due(first).Variant,
		Related: append(declaredAt(missing...), object.Origin{File: first.File, Line: 1}.Span()), // where a deletion shows
		Message: fmt.Sprintf("%s does not exist, but %s puts %s there. Create the file, or remove the declaration.", name, line(first.Declared.At), compare.Names(missing)),
	},
		func() object.Repair { return c.templates.File(first.File) },
		func() object.Repair { return c.orExcept(c.entries.UndeclareObjects(missing), anything, missing...) })
}

func (c *checker) oldScheme(old compare.Rendered, missing []*compare.Pair) {
	at, name := c.Sources.MetadataAt(old.Object, compare.Labels, deckhouse.KindLabel), c.templates.Name(old.Template)
	// It stands for the file's old roles too, unless the change adds to one.
	roles := filter(c.Undeclared, func(p *compare.Pair) bool {
		widened := len(c.fresh(p.ID)) > 0 && c.before().Pair(p.ID) != nil
		return p.File == old.Template && deckhouse.IsOldKind(p.Sightings[0].Labels[deckhouse.KindLabel]) && c.Exception(p.ID) == nil && !widened
	})
	for _, p := range roles {
		c.reported[p.ID] = true
	}
	c.report(old.Template, rules.Finding{
		Rule: OldScheme, Key: name, At: at, Related: append(declaredAt(missing...), c.surroundings(old.Object, at.Start())...), Witness: old.Render.Variant,
		Message: fmt.Sprintf("%s renders a role of kind %s, from before Deckhouse 1.78, where %s declares %s. Migrate the file, or keep both schemes behind the version gate.",
			name, object.Quote(old.Labels[deckhouse.KindLabel]), line(missing[0].Declared.At), compare.Names(missing)),
	},
		func() object.Repair { return object.Repair{Follows: object.FollowDeclaration} },
		func() object.Repair {
			return c.restate(object.Repair{Widens: true}, "", nil, slices.Concat(roles, missing))
		})
}

// renamed reports each object at its old name.
func (c *checker) renamed(together []*compare.Pair) {
	for _, p := range together {
		old := p.Former.Sightings[0]
		at := old.Field("metadata", "name").Span()
		c.report(p.File, rules.Finding{
			Rule: MissingObject, Key: p.String(), Decision: MissingObject.ID + " " + together[0].String(),
			At: at, Related: append(declaredAt(p), c.surroundings(old.Object, at.Start())...), Witness: old.Render.Variant,
			Message: fmt.Sprintf("%s, which %s declares, renders under the name %s. Rename it on one side.", p.Describe(), line(p.Declared.At), object.Quote(old.Name)),
		},
			func() object.Repair { return c.templates.Rename(together) },
			func() object.Repair {
				title := fmt.Sprintf("Rename %s to %s in `rbac.yaml`", object.Quote(together[0].Name), object.Quote(together[0].Former.Name))
				return c.orExcept(c.redraft(c.entries.KeepNames(together), title, p, group{}), anything, p, p.Former)
			})
	}
}

func (c *checker) missingObject(together []*compare.Pair) {
	p, them := together[0], agree(len(together), "it", "them")
	f := rules.Finding{Rule: MissingObject, Key: p.String(), Faults: facts(together, ""), At: p.Declared.At, Related: declaredAt(together...), Witness: due(p).Variant}
	file := c.Sources.File(p.File)
	if after := c.templates.Place(p); len(file.Lines) > 0 {
		f.Related = append(f.Related, file.Span(max(after, 1), min(after+1, len(file.Lines))))
	}
	f.Related = append(f.Related, file.Span(1, max(len(file.Lines), 1)))
	f.Message = fmt.Sprintf("%s declares %s, but %s does not render %s%s. Add %[4]s there, or remove the declaration.",
		line(p.Declared.At), compare.Names(together), c.templates.Name(p.File), them, unlessDefault(due(p)))
	c.report(p.File, f,
		func() object.Repair { return c.templates.Add(together) },
		func() object.Repair { return c.orRedraft(c.entries.UndeclareObjects(together), anything, together...) })
}

func (c *checker) extraObjects() {
	for _, p := range c.Undeclared {
		s, owned := c.Owned(p)
		if !owned || c.Exception(p.ID) != nil {
			continue
		}
		at := s.Field("metadata", "name").Span()
		f := rules.Finding{Rule: ExtraObject, Key: p.String(), At: at, Related: c.surroundings(s.Object, at.Start()), Witness: s.Render.Variant}
		granted := c.Granted(p)
		f.Faults = append(permissionFacts(p, granted, ""), f.Key)
		lineage, key := c.Declaration.Content.Grantee(s.Object)
		switch {
		case p.Successor != nil:
			f.Message = fmt.Sprintf("%s is not declared: %s names this role %s. Rename it.", p.Describe(), line(p.Successor.Declared.At), object.Quote(p.Successor.Name))
			c.report(p.File, f, func() object.Repair { return c.templates.Rename([]*compare.Pair{p.Successor}) },
				func() object.Repair { return c.orExcept(object.Repair{}, anything, p.Successor, p) })
			continue
		case len(granted) == 0:
			f.Message = p.Describe() + " has no rules and is not declared in `rbac.yaml`. Remove it."
		default:
			f.Message = fmt.Sprintf("%s grants %s%s, but `rbac.yaml` does not declare this role. Declare its rules under %s, or remove it.",
				p.Describe(), ruleset.Describe(granted), unlessDefault(s.Render), object.Quote(string(lineage)+"."+key))
		}
		about, all := c.entries.UserEntries(granted)
		f.Related = append(slices.Concat(about, f.Related), all)
		c.report(p.File, f,
			func() object.Repair { return c.templates.Remove(p) },
			func() object.Repair { return c.orExcept(c.entries.DeclareRole(p, s), anything, p) })
	}
}

// wrongFiles reports together the objects of an entry that render from the same other template.
func (c *checker) wrongFiles() {
	astray := func(p *compare.Pair) (s compare.Rendered) {
		if i := slices.IndexFunc(p.Sightings, func(s compare.Rendered) bool { return s.Template != p.File }); i >= 0 {
			s = p.Sightings[i]
		}
		return s
	}
	misplaced := filter(c.open(), func(p *compare.Pair) bool { return astray(p).Object != nil && !c.isExcepted(p, declaration.File) })
	for _, together := range groupBy(misplaced, func(p *compare.Pair) [2]string { return [2]string{p.Entry(), astray(p).Template} }) {
		p, s, them := together[0], astray(together[0]), agree(len(together), "it", "them")
		at := s.Field("metadata", "name").Span()
		c.findings = append(c.findings, rules.Finding{
			Rule: WrongFile, Key: p.String(), Faults: facts(together, ""),
			At: at, Related: append([]object.Span{p.Declared.At}, c.surroundings(s.Object, at.Start())...), Witness: s.Render.Variant,
			Message: fmt.Sprintf("%s %s from %s, but %s puts %s in %s. Move %[5]s there.",
				compare.Names(together), agree(len(together), "renders", "render"), c.templates.Name(s.Template), line(p.Declared.At), them, c.templates.Name(p.File)),
			NoFix: fmt.Sprintf("%s is not rewritten, nor is %s: a fix moves no object between files",
				c.templates.Name(s.Template), c.templates.Name(p.File)),
			Repairs: func() []object.Repair {
				return []object.Repair{{Follows: object.FollowDeclaration}, c.orExcept(c.entries.KeepFile(p, s.Template), withKey(declaration.File), together...)}
			},
		})
	}
}

func (c *checker) staleCopies() {
	copies := c.Copies()
	for _, stale := range copies {
		// A copied role goes with its bindings.
		together := []*compare.Pair{c.Pair(stale.ID)}
		if stale.Role.Name != "" {
			together = nil
			for _, other := range filter(copies, func(other compare.Copy) bool { return other.Role == stale.Role }) {
				together = append(together, c.Pair(other.ID))
			}
		}
		relation := "duplicates"
		if stale.Kind != stale.Of.Kind {
			relation = "binds a copy of"
		}
		at := stale.Field("metadata", "name").Span()
		c.report(stale.Template, rules.Finding{
			Rule: StaleCopy, Key: stale.String(), Decision: StaleCopy.ID + " " + together[0].String(),
			At: at, Related: append(declaredAt(stale.Of), c.surroundings(stale.Object, at.Start())...), Witness: stale.Render.Variant,
			Message: fmt.Sprintf("%s %s %s, which %s declares, and would keep its rights alive once that is dropped. Remove it.",
				stale.Describe(), relation, stale.Of.Describe(), line(stale.Of.Declared.At)),
		}, func() object.Repair { return c.templates.Remove(together...) },
			func() object.Repair {
				return c.restate(object.Repair{}, "Declare "+compare.Names(together)+" too", nil, together)
			})
	}
}
