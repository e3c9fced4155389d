package module

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/repair"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// TODORule is the id of the rule that asks for the decision which a TODO stands for.
const TODORule = "coverage/todo"

// editor proposes edits to a module's rbac.yaml.
type editor struct {
	*compare.Comparison
	Declaration *Declaration
}

// Entries implements repair.Editable.
func (d *Declaration) Entries(c *compare.Comparison) repair.Entries { return editor{c, d} }

// revision is rbac.yaml while it is being changed.
type revision struct {
	*yamledit.Editor
	added    map[string]int  // the positions of the new entries of `resources`, by key
	refused  bool            // the format cannot say what is asked
	leaves   []string        // the rules that will ask for a decision
	removals []yamlfile.Path // made last, because they move the items after them
}

// repair makes a change with the aliases of what it touches, and then without them.
// With no edits, a candidate still lets the prover try the base's lines.
func (e editor) repair(title string, widens bool, change func(*revision)) object.Repair {
	repair := object.Repair{Follows: object.FollowTemplates, Widens: widens}
	for _, alone := range []bool{false, true} {
		d := &revision{Editor: yamledit.New(e.Declaration.Text), added: map[string]int{}}
		d.Alone = alone
		change(d)
		slices.SortFunc(d.removals, comparePaths)
		for _, path := range slices.Backward(slices.CompactFunc(d.removals, slices.Equal)) {
			d.prune(path)
		}
		candidate := object.Candidate{Title: title}
		if edits, err := d.Edits(e.Declaration.Path); err == nil && !d.refused {
			candidate.Edits, candidate.Leaves = edits, d.leaves
		}
		if repair.Candidates = append(repair.Candidates, candidate); !strings.Contains(e.Declaration.Text, "&") {
			break
		}
	}
	return repair
}

func comparePaths(a, b yamlfile.Path) int {
	return slices.CompareFunc(a, b, func(x, y any) int {
		i, _ := x.(int)
		j, _ := y.(int)
		k, _ := x.(string)
		l, _ := y.(string)
		return cmp.Or(i-j, cmp.Compare(k, l))
	})
}

// prune removes a value, and each key or item that this leaves empty.
func (d *revision) prune(path yamlfile.Path) {
	d.Remove(path)
	for end := len(path) - 1; end > 0; end-- {
		d.RemoveIfEmpty(path[:end])
	}
}

// put sets a key, or removes it if the value is nil.
func (d *revision) put(path yamlfile.Path, value *string) {
	if value == nil {
		d.prune(path)
	} else {
		d.Set(path, *value)
	}
}

// condition returns the `when` that the template puts around a line.
func (d *revision) condition(e editor, line object.Origin) string {
	when := source.Condition(e.Guards(line))
	d.refused = d.refused || (when != "" && declaration.CheckCondition(when) != nil)
	return when
}

// setWhen gives an entry a condition. A new key goes after those that name the entry.
func (d *revision) setWhen(entry yamlfile.Path, when string) {
	if when == "" {
		d.Remove(entry.To("when"))
	} else {
		d.SetAfter(entry.To("when"), when, "name", "path", "group", "resource", "scope", "reason", "deployments", "daemonsets", "statefulsets")
	}
}

func whenTitle(when string) string {
	if when == "" {
		return "Drop the `when` from `rbac.yaml`"
	}
	return "Declare " + object.Quote("when: "+when) + " in `rbac.yaml`"
}

// ObjectCondition declares the condition that the template has around an object.
func (e editor) ObjectCondition(p *compare.Pair, c compare.Mismatch) object.Repair {
	o := p.Sightings[0].Object
	if p.Declared.Class != declaration.NamedObject {
		return e.RuleCondition(p, e.Permissions(&p.Declared.Object), c)
	}
	kind := o.Field("kind").Origin()
	when := source.Condition(e.Guards(kind))
	return e.repair(whenTitle(when), c.Wider != nil || !source.Related(when, p.Declared.When), func(d *revision) {
		if at := p.Declared.Source.When; at != nil {
			d.setWhen(at[:len(at)-1], d.condition(e, kind))
		}
	})
}

// Automount declares what the account renders.
func (e editor) Automount(p *compare.Pair, mounts bool) object.Repair {
	return e.repair("Declare "+object.Quote(compare.AutomountKey+": "+strconv.FormatBool(mounts)), mounts, func(d *revision) {
		d.SetAfter(p.Declared.Source.Automount, mounts, "name", "path", "when")
	})
}

// Subjects declares the subjects that a binding renders.
func (e editor) Subjects(p *compare.Pair, extra, missing []object.ID) object.Repair {
	return e.repair("Declare the rendered subjects in `rbac.yaml`", len(extra) > 0, func(d *revision) {
		if at := p.Declared.Source.Subjects; at != nil {
			compare.ReviseSubjects(d.Editor, at, &p.Declared.Object, missing, extra, false)
		}
	})
}

// RoleRef declares the existing role that a binding refers to. The binding keeps its name.
func (e editor) RoleRef(p *compare.Pair, s compare.Rendered) object.Repair {
	return e.repair("Declare the binding to "+rbac.RoleOf(s.Object).Describe(), true, func(d *revision) {
		if from := p.Declared.Source; from.RoleRef != nil && s.RoleRef.Kind == p.Declared.RoleRef.Kind {
			d.bind(from, s.RoleRef.Name, p.Name)
		}
	})
}

// bind sets the role and the binding's name in an item of `bindClusterRoles` or `bindRoles`.
func (d *revision) bind(from declaration.Source, role, binding string) {
	if slices.Equal(from.RoleRef, from.Entry) {
		d.Set(from.Entry, BoundClusterRole{Name: role, BindingName: binding})
		return
	}
	d.Set(from.RoleRef, role)
	d.Set(from.Name, binding)
}

// Metadata declares the labels and annotations that an object renders.
func (e editor) Metadata(p *compare.Pair, differences []compare.Difference, what string) object.Repair {
	widens := slices.ContainsFunc(differences, compare.Difference.RendersMore)
	return e.repair("Declare the rendered "+what+" in `rbac.yaml`", widens, func(d *revision) {
		for _, difference := range differences {
			if at := e.MetadataPath(p.Declared, difference); at == nil {
				d.refused = true
			} else {
				d.put(at, difference.Actual)
			}
		}
	})
}
