package module

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// DeclareRole declares a legacy role or a capability as it renders.
func (e editor) DeclareRole(p *compare.Pair, s compare.Rendered) object.Repair {
	lineage, key := e.Declaration.Grantee(s.Object)
	alone := e.repair("Declare its rules under "+object.Quote(string(lineage)+"."+key)+" in `rbac.yaml`", true, func(d *revision) {
		d.refused = len(s.Rules) == 0
		e.declareUserRole(d, p, e.Granted(p))
	})
	return e.withCRDs(p, e.Granted(p), alone)
}

// declareUserRole declares permissions of a legacy role or a capability, and the capability itself if it is new.
func (e editor) declareUserRole(d *revision, p *compare.Pair, permissions ruleset.Set) {
	s, owned := e.Owned(p)
	if !owned {
		d.refused = true
		return
	}
	lineage, key := e.Declaration.Grantee(s.Object)
	e.declareGrants(d, p, lineage, key, permissions)
	if entry, needed := CapabilityOf(s.Object, lineage, key); needed && p.Declared == nil {
		d.Set(yamlfile.Path{"capabilities", string(lineage) + "." + deckhouse.ActionOf(key)}, entry)
	}
}

// CapabilityOf returns the entry under `capabilities` that a rendered role stands for, if it needs one.
func CapabilityOf(o *object.Object, lineage deckhouse.Lineage, key string) (entry CapabilityEntry, needed bool) {
	if lineage == deckhouse.LegacyLineage {
		return entry, false
	}
	entry.Labels = maps.Clone(o.Labels)
	maps.DeleteFunc(entry.Labels, func(label, _ string) bool { return !deckhouse.IsFreeLabel(label) })
	if deckhouse.ActionOf(key) != key { // the format dictates the texts of view and edit
		return entry, len(entry.Labels) > 0
	}
	text := func(field string) Text {
		return Text{EN: o.Annotations[deckhouse.TextAnnotation("en", field)], RU: o.Annotations[deckhouse.TextAnnotation("ru", field)]}
	}
	entry.Title, entry.Description = text("title"), text("description")
	for _, label := range slices.Sorted(maps.Keys(o.Labels)) {
		if deckhouse.IsEdge(label) && !slices.Contains(lineage.Levels(), key) {
			entry.Level = o.Labels[label]
		}
	}
	return entry, true
}

// UndeclareObjects removes what stands for missing objects. It never takes an object
// that renders along, since nothing would check that one any more.
func (e editor) UndeclareObjects(missing []*compare.Pair) object.Repair {
	allMissing := func(belongs func(*compare.Pair) bool) bool {
		return !slices.ContainsFunc(e.Declared, func(p *compare.Pair) bool { return belongs(p) && !slices.Contains(missing, p) })
	}
	return e.repair("Remove "+compare.Names(missing)+" from `rbac.yaml`", false, func(d *revision) {
		for _, p := range missing {
			from := p.Declared.Source
			entry := from.Entry[:min(len(from.Entry), 2)]
			role := e.Pair(rbac.RoleOf(&p.Declared.Object))
			switch {
			case from.Lineage != "":
				e.undeclareGrants(d, p.Declared, e.Permissions(&p.Declared.Object))
				if p.Declared.Class == declaration.Capability {
					d.prune(from.Entry)
				}
			case allMissing(func(other *compare.Pair) bool { return other.Entry() == p.Entry() }):
				d.removals = append(d.removals, entry)
			case entry[0] != "serviceAccounts":
				d.refused = true
			case len(from.Entry) > len(entry) && allMissing(func(other *compare.Pair) bool { return slices.Equal(other.Declared.Source.Entry, from.Entry) }):
				d.removals = append(d.removals, from.Entry)
			case len(from.Entry) > len(entry) && p.IsBinding():
				d.Remove(from.Name)
				d.SetAfter(from.Entry.To("bind"), false, "name")
			case p.IsRole() && allMissing(func(other *compare.Pair) bool { return rbac.RoleOf(&other.Declared.Object) == p.ID }):
				d.Remove(from.Rules)
				d.removeName(from)
			case p.IsBinding() && slices.Contains(missing, role):
				d.removeName(from)
			default:
				d.refused = true
			}
		}
	})
}

func (d *revision) removeName(from declaration.Source) {
	if from.Name != nil {
		d.Remove(from.Name)
	}
}

// KeepNames declares objects under the names that they render with.
func (e editor) KeepNames(pairs []*compare.Pair) object.Repair {
	return e.repair("Declare the rendered names in `rbac.yaml`", false, func(d *revision) {
		for _, p := range pairs {
			from, name := p.Declared.Source, p.Former.Name
			role := e.Pair(rbac.RoleOf(&p.Declared.Object))
			switch {
			case from.RoleRef != nil:
				d.bind(from, p.Declared.RoleRef.Name, name)
			case from.Name != nil:
				// A binding that is named after its role follows it.
				if !slices.Contains(pairs, role) || role.Former.Name != name || d.Node(from.Name) != nil {
					d.SetAfter(from.Name, name, "name", "path", "roleName")
				}
			case len(from.Entry) > 2 && p.IsRole():
				d.Set(from.Entry.To("name"), name)
			default:
				d.refused = true
			}
		}
	})
}

// KeepFile gives the entry of objects the `path` of the template that renders them.
func (e editor) KeepFile(p *compare.Pair, template string) object.Repair {
	_, inTemplates, _ := strings.Cut("/"+template, "/templates/")
	dir := path.Dir(inTemplates)
	title := "Declare " + object.Quote("path: "+dir) + " in `rbac.yaml`"
	if dir == "." {
		title = "Drop the `path` from `rbac.yaml`"
	}
	return e.repair(title, false, func(d *revision) {
		entry := p.Declared.Source.Entry
		d.refused = p.Declared.Class != declaration.NamedObject || path.Base(template) != path.Base(p.File)
		if at := entry[:min(len(entry), 2)].To("path"); dir == "." {
			d.Remove(at)
		} else {
			d.SetAfter(at, dir, "name")
		}
	})
}
