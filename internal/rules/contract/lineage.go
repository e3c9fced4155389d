package contract

import (
	"maps"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules/inspect"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// baseLineages are those that are no subsystem.
var baseLineages = []string{"namespace", "project", "system"}

// isLocal reports whether a lineage or a scope is bound in a namespace.
func isLocal(lineage string) bool { return lineage == "namespace" || lineage == "project" }

func levelsOf(lineage string) []string {
	if isLocal(lineage) {
		return deckhouse.NamespaceLineage.Levels()
	}
	return deckhouse.SystemLineage.Levels()
}

func isRetired(name string) bool { return deckhouse.RetiredSubsystems[name] != "" }

// knownLineages lists the platform's lineages and the module's own subsystems, but not the retired ones.
func (c *checker) knownLineages() []string {
	known := slices.Concat(baseLineages, deckhouse.PlatformSubsystems)
	for _, name := range c.Unit.Subsystems {
		shipped := slices.ContainsFunc(c.Objects, func(o inspect.Object) bool {
			return o.Kind == object.ClusterRole && strings.HasPrefix(o.Name, "d8:subsystem:"+name+":") && o.Labels[deckhouse.ModuleLabel] == c.Unit.Name
		})
		if !isRetired(name) && !slices.Contains(known, name) && (shipped || !c.seesAll()) {
			known = append(known, name)
		}
	}
	return known
}

// seesAll reports whether what did not render can be taken not to exist.
func (c *checker) seesAll() bool {
	return len(c.Renders) > 0 && len(c.Unit.Layers()) == len(c.Unit.Folders()) &&
		!slices.ContainsFunc(c.Renders[0].Failures, func(f object.Failure) bool { return !f.Doubtful })
}

// isKnown takes any lineage for known while module.yaml, which may list it, does not parse.
func (c *checker) isKnown(lineage string) bool {
	return slices.Contains(c.lineages, lineage) || isRetired(lineage) || c.Unit.Problem != ""
}

// unknownRemedy says what to do about an unknown lineage, given those that may stand in its place.
func (c *checker) unknownRemedy(name string, valid []string) string {
	switch nearest := yamlfile.Nearest(name, valid); {
	case nearest != "":
		return "Correct it, probably to " + object.Quote(nearest)
	case slices.Contains(c.Unit.Subsystems, name):
		return "Ship its roles " + object.Quote("d8:subsystem:"+name+":<level>") + " with the label " + object.Quote("module: "+c.Unit.Name) + ", or use one of " + object.QuoteAll(valid)
	}
	return "Use one of " + object.QuoteAll(valid) + ", or list it in `module.yaml` and ship its roles"
}

// subsystems lists the known ones.
func (c *checker) subsystems() []string { return c.lineages[len(baseLineages):] }

// edge is a label by which the roles of a lineage collect an object, from some level up.
type edge struct{ key, lineage, level string }

func (r clusterRole) edges() []edge {
	var edges []edge
	for _, key := range slices.Sorted(maps.Keys(r.Labels)) {
		if lineage, isEdge := deckhouse.EdgeLineage(key); isEdge {
			edges = append(edges, edge{key, lineage, r.Labels[key]})
		}
	}
	return edges
}

func (r clusterRole) edge(e edge) {
	c, at := r.c, r.labelAt(e.key)
	if !c.isKnown(e.lineage) {
		f := inspect.Fault{
			Rule: Lineage, Detail: e.lineage, At: at, Value: e.key, Related: []object.Span{c.subsystemsAt()},
			Problem: "is addressed to the unknown lineage " + object.Quote(e.lineage) + ", so no role collects it there", Remedy: c.unknownRemedy(e.lineage, c.lineages),
		}
		if nearest := yamlfile.Nearest(e.lineage, c.lineages); nearest != "" && r.Labels[deckhouse.EdgeLabel(nearest)] == "" {
			f.Repair = inspect.Propose(c.SetMetadata(r.Object, "Address it to "+object.Quote(nearest), label(deckhouse.EdgeLabel(nearest), e.level), noLabel(e.key)))
		}
		r.report(f)
		return
	}
	r.retired(e.lineage, at)
	if levels := levelsOf(e.lineage); !slices.Contains(levels, e.level) {
		f := inspect.Fault{
			Rule: Level, Detail: e.lineage, At: at, Value: e.level, Remedy: "Use one of " + object.QuoteAll(levels),
			Problem: "is addressed to the level " + object.Quote(e.level) + ", which the lineage " + object.Quote(e.lineage) + " lacks",
		}
		if meant := yamlfile.Nearest(deckhouse.KeyOf(e.level), levels); meant != "" {
			f.Repair = inspect.Propose(c.SetMetadata(r.Object, "Give it to the level "+object.Quote(meant), label(e.key, meant)))
		}
		r.report(f)
	}
}

// retired reports the name if it is that of a retired subsystem.
func (r clusterRole) retired(name string, at object.Span) {
	if isRetired(name) {
		r.report(inspect.Fault{
			Rule: RetiredSubsystem, Detail: name, At: at, Value: name, Repair: r.c.succeed(name), Decision: "retired " + name,
			Problem: "names the retired subsystem " + object.Quote(name), Remedy: "Use its successor " + object.Quote(deckhouse.Successor(name)),
		})
	}
}
