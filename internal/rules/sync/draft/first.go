// Package draft writes a module's first rbac.yaml from what its templates render.
//
// It declares an object only where the declaration gives the same subjects the same access in
// the same variants. The rest stays hand-written, or is marked TODO for a person to decide.
package draft

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// Draft is a first declaration.
type Draft struct {
	File module.File

	// Cautions say where `rbacbot fix` would change someone's access to make the templates follow the draft.
	Cautions []string
	Notes    []string

	Described   []object.ID
	HandWritten []HandWritten
}

// HandWritten is a rendered object that the draft leaves out.
type HandWritten struct {
	object.ID
	File   string // within the module
	Reason string
}

// Total counts the module's RBAC objects.
func (d *Draft) Total() int { return len(d.Described) + len(d.HandWritten) }

// Write drafts the declaration of a module that has none. The templates' text only proposes each
// `when`: evaluate must return the module rendered again, with the outcomes of those conditions.
func Write(side *rules.Side, evaluate func(conditions []string) (*rules.Side, error)) (*Draft, error) {
	crds := declaration.FindCRDs(side.Files, side.Unit)
	trial := describe(side, false)
	trial.resources(crds)
	side, err := evaluate(slices.Sorted(maps.Keys(trial.proposed)))
	if err != nil {
		return nil, err
	}
	b := describe(side, true)
	b.resources(crds)
	b.compare(crds)
	b.noteAccounts()
	b.noteUnseen()
	return b.Draft, nil
}

// Count says how many of a module's RBAC objects a first declaration would describe, out of how many.
func Count(side *rules.Side) (described, total int) {
	b := describe(side, false)
	return len(b.Described), b.Total()
}

// builder fills a draft.
type builder struct {
	*Draft
	module *compare.Comparison
	side   *rules.Side

	items    []*item // by identity
	byID     map[object.ID]*item
	bindings map[object.ID][]*item // by the role that they refer to
	rendered []map[object.ID]*object.Object
	selected map[string]bool // the label keys by which the module's own roles aggregate

	evaluated bool            // the renders hold the outcomes of the proposed conditions
	proposed  map[string]bool // conditions that the text suggested

	userRoles []userRole
}

// item is one RBAC object in all variants.
type item struct {
	*object.Object // as the variant nearest to the defaults has it
	pair           *compare.Pair
	presence       presence
	written        string // the condition around it in the text

	used   bool
	reason string // why it stays hand-written, once that is known
}

func (i *item) isFree() bool { return i != nil && !i.used && i.reason == "" }

// describe decides what becomes of each object. The entries of `resources` are left to do.
func describe(side *rules.Side, evaluated bool) *builder {
	b := &builder{
		Draft:  &Draft{File: module.File{APIVersion: module.APIVersion}},
		module: compare.New(&side.Outcome, side.Declaration, nil),
		side:   side, byID: map[object.ID]*item{}, bindings: map[object.ID][]*item{}, selected: map[string]bool{},
		evaluated: evaluated, proposed: map[string]bool{},
	}
	b.collect()
	for _, step := range []func(*item){b.screen, b.userRole, b.account, b.accessPair} {
		for _, i := range b.items {
			if i.isFree() {
				step(i)
			}
		}
	}
	for _, i := range b.items {
		if i.used {
			b.Described = append(b.Described, i.ID)
		} else {
			b.HandWritten = append(b.HandWritten, HandWritten{b.shownID(i), b.inModule(i.Template), b.whyLeft(i)})
		}
	}
	return b
}

func (b *builder) collect() {
	for _, r := range b.module.Renders {
		objects := make(map[object.ID]*object.Object, len(r.Objects))
		for _, o := range r.Objects {
			objects[o.ID] = o
		}
		b.rendered = append(b.rendered, objects)
	}
	for _, p := range b.module.Undeclared {
		if !p.IsRBAC() {
			continue
		}
		i := &item{Object: p.Sightings[0].Object, pair: p}
		i.presence = b.presence(i, func(*object.Object) bool { return true })
		b.items, b.byID[i.ID] = append(b.items, i), i
		for _, s := range p.Sightings {
			if role := rbac.RoleOf(s.Object); i.IsBinding() && !slices.Contains(b.bindings[role], i) {
				b.bindings[role] = append(b.bindings[role], i)
			}
			b.noteSelectors(s.Object)
		}
	}
}

func (b *builder) noteSelectors(o *object.Object) {
	if o.AggregationRule == nil {
		return
	}
	for _, selector := range o.AggregationRule.ClusterRoleSelectors {
		for key := range selector.MatchLabels {
			b.selected[key] = true
		}
		for _, requirement := range selector.MatchExpressions {
			b.selected[requirement.Key] = true
		}
	}
}

func use(items ...*item) {
	for _, i := range items {
		i.used = true
	}
}

func (b *builder) note(format string, arguments ...any) {
	b.Notes = appendOnce(b.Notes, fmt.Sprintf(format, arguments...))
}

func (b *builder) caution(format string, arguments ...any) {
	b.Cautions = appendOnce(b.Cautions, fmt.Sprintf(format, arguments...))
}

func appendOnce(list []string, text string) []string {
	if slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}

// inModule returns a repository path as seen from the module's folder.
func (b *builder) inModule(file string) string {
	if dir := b.module.Unit.Path; dir != "." {
		return strings.TrimPrefix(file, dir+"/")
	}
	return file
}

// folder returns the `path` of an entry whose objects render from that template.
func (b *builder) folder(template string) string {
	return strings.TrimPrefix(strings.TrimPrefix(path.Dir(b.inModule(template)), "templates"), "/")
}

// try compiles one entry alone. It returns the last object that it yields, or why rbac.yaml would refuse it.
func (b *builder) try(file module.File) (last *declaration.Object, refusal string) {
	u := b.module.Unit
	u.Subsystems = nil // or the system capabilities would come with it
	d := module.Draft(file, b.module.Files, u, declaration.CRDs{})
	for _, problem := range d.Problems {
		if problem.Kind != declaration.Warning {
			return nil, entryPrefix.ReplaceAllString(problem.Message, "`")
		}
	}
	for _, template := range d.Templates {
		last = template.Objects[len(template.Objects)-1]
	}
	return last, ""
}

var entryPrefix = regexp.MustCompile("^`\\w+(\\[0\\])?\\.")
