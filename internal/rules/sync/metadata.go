package sync

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// topics gives each topic its rule, and what a fix calls it.
var topics = map[compare.Topic]struct {
	rule *rules.Rule
	what string
}{
	compare.Edge:         {Edge, "aggregation labels"},
	compare.Label:        {Label, "labels"},
	compare.Annotation:   {Annotation, "annotations"},
	compare.Text:         {Text, "texts"},
	compare.AccessLevel:  {AccessLevel, "access level"},
	compare.Undeclarable: {Undeclarable, "metadata"},
}

// drift is the differences of one object on one topic.
type drift struct {
	*compare.Pair
	differences []compare.Difference
}

// metadata reports the objects of an entry together where they differ alike.
func (c *checker) metadata() {
	var drifts []drift
	for _, p := range c.open() {
		unstated := filter(p.Differences(), func(d compare.Difference) bool { return !c.Excepts(p.ID, c.MetadataFact(d)) })
		for _, differences := range groupBy(unstated, func(d compare.Difference) compare.Topic { return d.Topic }) {
			drifts = append(drifts, drift{p, differences})
		}
	}
	for _, group := range groupBy(drifts, func(d drift) string {
		return fmt.Sprint(d.Entry(), c.entries.MetadataPath(d.Declared, d.differences[0]), d.differences[0].Topic, describeDifferences(d.differences))
	}) {
		c.reportDrift(group)
	}
}

func (c *checker) reportDrift(group []drift) {
	first, shown := group[0], group[0].differences[0]
	topic := topics[shown.Topic]
	f := rules.Finding{Rule: topic.rule, Key: first.String(), Witness: shown.Render.Variant}
	var pairs []*compare.Pair
	var all []compare.Difference
	var declared, rendered, around []object.Span
	for _, d := range group {
		pairs, all = append(pairs, d.Pair), append(all, d.differences...)
		for _, difference := range d.differences {
			at := c.Sources.MetadataAt(difference.Object, difference.Map, difference.Key)
			f.Faults = append(f.Faults, fmt.Sprintf("%s %s %q", d.ID, difference.Map, difference.Key))
			declared, rendered = append(declared, c.entries.DecidedAt(d.Declared, difference)), append(rendered, at)
			around = append(around, c.surroundings(difference.Object, at.Start())...)
		}
	}
	f.At = hull(rendered[:len(first.differences)])
	f.Related = slices.Concat(declared, rendered, []object.Span{first.Declared.At}, around)
	if shown.Topic == compare.Edge && first.Declared.Source.Lineage == deckhouse.SystemLineage {
		f.Related = append(c.entries.Collectors(), f.Related...)
	}
	f.Message = fmt.Sprintf("%s %s %s%s. %s", compare.Names(pairs), agree(len(pairs), "has", "have"),
		describeDifferences(first.differences), unlessDefault(shown.Render), c.metadataAdvice(first, declared[0]))
	c.report(first.File, f,
		func() object.Repair { return c.templates.Metadata(pairs, all, topic.what) },
		func() object.Repair {
			return c.orExcept(c.entries.Metadata(first.Pair, first.differences, topic.what), func(d compare.Departure) bool {
				return slices.ContainsFunc(all, func(own compare.Difference) bool { return c.MetadataFact(own) == d.Fact })
			}, pairs...)
		})
}

func (c *checker) metadataAdvice(d drift, declared object.Span) string {
	switch shown := d.differences[0]; {
	case shown.Topic == compare.Undeclarable:
		return "`rbac.yaml` cannot declare that on this role, so remove it."
	case c.entries.MetadataPath(d.Declared, shown) != nil:
		return "Make the template and " + line(declared) + " agree."
	case shown.Topic == compare.Edge && d.Declared.Source.Lineage == deckhouse.SystemLineage:
		return "These labels decide who gets its rules. Correct the template, or the `subsystems` of `module.yaml`."
	case shown.Topic == compare.Edge || shown.Topic == compare.AccessLevel:
		return "That decides who gets its rules, and follows from the level on " + line(declared) + ". Correct the template."
	}
	return "The format of `rbac.yaml` fixes that, so correct the template."
}

func describeDifferences(differences []compare.Difference) string {
	var parts []string
	if differences[0].Topic == compare.Text {
		for _, d := range differences {
			parts = append(parts, d.Key)
		}
		return "other texts than declared: " + object.QuoteAll(parts)
	}
	for _, d := range differences {
		noun := strings.TrimSuffix(d.Map, "s")
		switch {
		case d.Actual == nil:
			parts = append(parts, "no "+noun+" "+object.Quote(d.Key+": "+*d.Declared))
		case d.Declared == nil:
			parts = append(parts, "the undeclared "+noun+" "+object.Quote(d.Key+": "+*d.Actual))
		default:
			parts = append(parts, "the "+noun+" "+object.Quote(d.Key+": "+*d.Actual)+" instead of "+object.Quote(*d.Declared))
		}
	}
	return strings.Join(parts, " and ")
}
