// Package draft writes the entries of a module's rbac.yaml from what its templates render: a first file, or what one lacks.
//
// What no entry can say becomes an exception, so that the file states all that renders.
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
	Exceptions  []*declaration.Exception
}

// HandWritten is a rendered object that no entry stands for, only an exception.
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
	trial.except(crds)
	side, err := evaluate(slices.Sorted(maps.Keys(trial.proposed)))
	if err != nil {
		return nil, err
	}
	b := describe(side, true)
	b.resources(crds)
	b.except(crds)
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

	items    []*item // by identity
	byID     map[object.ID]*item
	bindings map[object.ID][]*item // by the role that they refer to

	evaluated     bool            // the renders hold the outcomes of the proposed conditions
	unconditional bool            // no condition is taken for a `when`
	proposed      map[string]bool // conditions that the text suggested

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
	m := side.Comparison()
	b := newBuilder(m, module.File{APIVersion: module.APIVersion}, m.Undeclared)
	b.evaluated = evaluated
	for _, step := range []func(*item){b.screen, b.userRole, b.account, b.accessPair} {
		b.each(step)
	}
	for _, i := range b.items {
		if i.used {
			b.Described = append(b.Described, i.ID)
		} else {
			b.HandWritten = append(b.HandWritten, HandWritten{m.Shown(i.ID), b.inModule(i.Template), b.whyLeft(i)})
		}
	}
	return b
}

func newBuilder(m *compare.Comparison, file module.File, pairs []*compare.Pair) *builder {
	b := &builder{Draft: &Draft{File: file}, module: m, byID: map[object.ID]*item{}, bindings: map[object.ID][]*item{}, proposed: map[string]bool{}}
	for _, p := range pairs {
		if !p.IsRBAC() || len(p.Sightings) == 0 {
			continue
		}
		i := &item{Object: p.Sightings[0].Object, pair: p}
		i.presence = b.presence(i, func(*object.Object) bool { return true })
		b.items, b.byID[i.ID] = append(b.items, i), i
		for _, s := range p.Sightings {
			if role := rbac.RoleOf(s.Object); i.IsBinding() && !slices.Contains(b.bindings[role], i) {
				b.bindings[role] = append(b.bindings[role], i)
			}
		}
	}
	slices.SortFunc(b.items, func(a, b *item) int { return a.Compare(b.ID) })
	return b
}

// each does a step for the objects that are still free.
func (b *builder) each(step func(*item)) {
	for _, i := range b.items {
		if i.isFree() {
			step(i)
		}
	}
}

func use(items ...*item) {
	for _, i := range items {
		i.used = true
	}
}

func (b *builder) note(format string, arguments ...any) {
	b.Notes = object.AppendNew(b.Notes, fmt.Sprintf(format, arguments...))
}

func (b *builder) caution(format string, arguments ...any) {
	b.Cautions = object.AppendNew(b.Cautions, fmt.Sprintf(format, arguments...))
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
	_, name := b.module.Unit.Split(template)
	return strings.TrimPrefix(strings.TrimPrefix(path.Dir(name), "templates"), "/")
}

// try compiles one entry alone. It returns the last object that it yields, or why rbac.yaml would refuse it.
func (b *builder) try(file module.File) (last *declaration.Object, refusal string) {
	u := b.module.Unit
	u.Subsystems = nil // or the system capabilities would come with it
	d := module.Draft(file, b.module.Files, u, declaration.CRDs{})
	for _, problem := range d.Problems {
		if problem.Stops() {
			return nil, entryPrefix.ReplaceAllString(problem.Message, "`")
		}
	}
	for _, template := range d.Templates {
		last = template.Objects[len(template.Objects)-1]
	}
	return last, ""
}

var entryPrefix = regexp.MustCompile("^`\\w+(\\[0\\])?\\.")
