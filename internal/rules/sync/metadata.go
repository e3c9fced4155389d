package sync

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/sync/pairing"
	"github.com/rbacbot/rbacbot/internal/rules/sync/todeclaration"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// topics gives each topic its rule, and what a fix calls it.
var topics = map[pairing.Topic]struct {
	rule *rules.Rule
	what string
}{
	pairing.Edge:         {Edge, "aggregation labels"},
	pairing.Label:        {Label, "labels"},
	pairing.Annotation:   {Annotation, "annotations"},
	pairing.Text:         {Text, "texts"},
	pairing.AccessLevel:  {AccessLevel, "access level"},
	pairing.Undeclarable: {Undeclarable, "metadata"},
}

// drift is the differences of one object on one topic.
type drift struct {
	*pairing.Pair
	differences []pairing.Difference
}

// metadata reports the objects of an entry together where they differ alike.
func (c *checker) metadata() {
	var drifts []drift
	for _, p := range c.Declared {
		for _, differences := range groupBy(p.Differences(), func(d pairing.Difference) pairing.Topic { return d.Topic }) {
			drifts = append(drifts, drift{p, differences})
		}
	}
	for _, group := range groupBy(drifts, func(d drift) string {
		return fmt.Sprint(d.Entry(), todeclaration.MetadataPath(d.Declared, d.differences[0]), d.differences[0].Topic, describeDifferences(d.differences))
	}) {
		c.reportDrift(group)
	}
}

func (c *checker) reportDrift(group []drift) {
	first, shown := group[0], group[0].differences[0]
	topic := topics[shown.Topic]
	f := rules.Finding{Rule: topic.rule, Key: first.String(), Witness: shown.Render.Variant}
	var pairs []*pairing.Pair
	var all []pairing.Difference
	var declared, rendered, around []object.Span
	for _, d := range group {
		pairs, all = append(pairs, d.Pair), append(all, d.differences...)
		for _, difference := range d.differences {
			at := c.Sources.MetadataAt(difference.Object, difference.Map, difference.Key)
			f.Faults = append(f.Faults, fmt.Sprintf("%s %s %q", d.ID, difference.Map, difference.Key))
			declared, rendered = append(declared, c.decidedAt(d.Declared, difference)), append(rendered, at)
			around = append(around, c.surroundings(difference.Object, at.Start())...)
		}
	}
	f.At = hull(rendered[:len(first.differences)])
	f.Related = slices.Concat(declared, rendered, []object.Span{first.Declared.At}, around)
	if shown.Topic == pairing.Edge && first.Declared.Source.Lineage == declaration.SystemLineage {
		f.Related = append(c.listedSubsystems(), f.Related...)
	}
	f.Message = fmt.Sprintf("%s %s %s%s. %s", pairing.Names(pairs), agree(len(pairs), "has", "have"),
		describeDifferences(first.differences), unlessDefault(shown.Render), metadataAdvice(first, declared[0]))
	c.report(first.File, f,
		func() object.Repair { return c.templates.Metadata(pairs, all, topic.what) },
		func() object.Repair { return c.entries.Metadata(first.Pair, first.differences, topic.what) })
}

// listedSubsystems returns the lines of module.yaml from which the edges of a system capability follow.
func (c *checker) listedSubsystems() []object.Span {
	file := c.Sources.File(c.Unit.Locate(c.Files, "module.yaml"))
	document, fault := yamlfile.Parse([]byte(file.Text))
	if fault != nil || !file.Exists {
		return nil
	}
	return []object.Span{file.Span(document.Lines(yamlfile.Path{"subsystems"}))}
}

func metadataAdvice(d drift, declared object.Span) string {
	switch shown := d.differences[0]; {
	case shown.Topic == pairing.Undeclarable:
		return "`rbac.yaml` cannot declare that on this role, so remove it."
	case todeclaration.MetadataPath(d.Declared, shown) != nil:
		return "Make the template and " + line(declared) + " agree."
	case shown.Topic == pairing.Edge && d.Declared.Source.Lineage == declaration.SystemLineage:
		return "These labels decide who gets its rules. Correct the template, or the `subsystems` of `module.yaml`."
	case shown.Topic == pairing.Edge || shown.Topic == pairing.AccessLevel:
		return "That decides who gets its rules, and follows from the level on " + line(declared) + ". Correct the template."
	}
	return "The format of `rbac.yaml` fixes that, so correct the template."
}

func describeDifferences(differences []pairing.Difference) string {
	var parts []string
	if differences[0].Topic == pairing.Text {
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

// decidedAt returns the lines of rbac.yaml that decide a label or an annotation.
func (c *checker) decidedAt(o *declaration.Object, d pairing.Difference) object.Span {
	if d.Topic == pairing.Edge && len(c.Declaration.File.Subsystems) > 0 {
		return c.Declaration.Span(yamlfile.Path{"subsystems"})
	}
	return c.spanOf(o, todeclaration.MetadataPath(o, d))
}

// spanOf returns the lines of a key of an object's entry, or of the nearest key around it that is written.
func (c *checker) spanOf(o *declaration.Object, path yamlfile.Path) object.Span {
	for ; len(path) > 1; path = path[:len(path)-1] {
		if c.Declaration.YAML.Node(path) != nil {
			return c.Declaration.Span(path)
		}
	}
	return o.At
}
