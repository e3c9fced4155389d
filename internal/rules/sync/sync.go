// Package sync compares what a unit's templates render with what its rbac.yaml declares,
// and proposes a repair for each side.
package sync

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/repair"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/sync/draft"
)

// checker collects the findings of one unit.
type checker struct {
	*compare.Comparison
	side      *rules.Side
	before    func() *compare.Comparison // that of side.Before
	templates repair.Templates
	entries   repair.Entries
	findings  []rules.Finding
	withheld  map[string]string  // by file
	reported  map[object.ID]bool // the objects of which one finding says all
}

func newChecker(side *rules.Side) *checker {
	m := side.Comparison()
	return &checker{
		Comparison: m, side: side, before: sync.OnceValue(func() *compare.Comparison { return side.Before.Comparison() }),
		templates: repair.Templates{Comparison: m}, entries: repair.EntriesOf(m), withheld: map[string]string{"": ""}, reported: map[object.ID]bool{},
	}
}

func check(side *rules.Side) []rules.Finding {
	switch d := side.Declaration; {
	case d == nil || d.Content == nil:
		return nil
	case !d.Exists:
		return noDeclaration(side)
	case !d.Usable():
		return nil
	}
	c := newChecker(side)
	if len(c.Renders) == 0 {
		return nil
	}
	groups := c.replacements(c.groups())
	c.missingObjects()
	c.extraObjects()
	c.staleCopies()
	c.objectConditions()
	c.metadata()
	c.wrongFiles()
	for _, p := range c.open() {
		c.extraPermissions(p)
		c.missingPermissions(p)
		c.ruleConditions(p)
		c.fields(p)
	}
	for _, g := range groups {
		if g.pairs = filter(g.pairs, func(p *compare.Pair) bool { return !c.reported[p.ID] }); len(g.pairs) > 0 {
			c.undeclared(g)
		}
	}
	c.oldSides()
	c.exceptions()
	c.unknownValues()
	return rules.Enforced(side, c.findings)
}

// open lists the declared objects of which no rename has said all.
func (c *checker) open() []*compare.Pair {
	return filter(c.Declared, func(p *compare.Pair) bool { return !c.reported[p.ID] })
}

func noDeclaration(side *rules.Side) []rules.Finding {
	if side.Unit.OverlayOf != "" {
		return nil
	}
	for _, r := range side.Renders {
		i := slices.IndexFunc(r.Objects, (*object.Object).IsRBAC)
		if i < 0 {
			continue
		}
		var describes string
		if !side.IsBase && (side.HidesRBAC == nil || side.WasUsable) { // it takes a whole draft, which is wasted on a finding that the base has too
			described, total := draft.Count(side)
			describes = fmt.Sprintf(" that describes %d of its %s", described, object.Count(total, "RBAC object"))
		}
		return []rules.Finding{{
			Rule: NoDeclaration, Key: "rbac.yaml", Decision: declaration.FileName, NoFix: "only the authors know what the module should grant",
			At: r.Objects[i].Field("kind").Span(), Witness: r.Variant,
			Message: fmt.Sprintf("Module %s has no `rbac.yaml`, so nothing says what it should grant. Run %s to write one%s.",
				object.Quote(side.Unit.Name), object.Quote("rbacbot init "+side.Unit.Path), describes),
		}}
	}
	return nil
}

// report adds a finding, about a declared template if one is given. Its repairs are worked out only when asked for.
func (c *checker) report(file string, f rules.Finding, repairs ...func() object.Repair) {
	if _, known := c.withheld[file]; !known {
		c.withheld[file] = c.templates.Withheld(file)
	}
	f.NoFix = strings.Trim(f.NoFix+"; "+c.withheld[file], "; ")
	var related []object.Span
	for _, span := range f.Related {
		if span.Line > 0 && span.EndLine >= span.Line && span != f.At && !slices.Contains(related, span) {
			related = append(related, span)
		}
	}
	f.Related = related
	f.Repairs = func() []object.Repair {
		all := make([]object.Repair, len(repairs))
		for i, propose := range repairs {
			all[i] = propose()
		}
		return all
	}
	c.findings = append(c.findings, f)
}

// surroundings returns the conditions around a line of an object, then the object's document.
func (c *checker) surroundings(o *object.Object, line object.Origin) []object.Span {
	d, _ := c.Sources.DocumentOf(o)
	return append(source.Actions(c.Guards(line)), d.Span)
}

func line(at object.Span) string { return fmt.Sprintf("`rbac.yaml` line %d", at.Line) }

// unlessDefault names the values of a witness, unless they are the defaults.
func unlessDefault(r *object.Render) string {
	if r.Variant.Size() == 0 {
		return ""
	}
	return " " + r.Variant.Describe()
}

// groupBy splits items by a key, in the order in which the keys first occur.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := index[k]; !seen {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// agree picks the form of a verb for that many objects.
func agree(n int, one, several string) string {
	if n == 1 {
		return one
	}
	return several
}
