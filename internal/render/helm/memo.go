package helm

import (
	"encoding/json"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
)

// outputKey is all that a group's output depends on. Outputs are kept by it, so a variant
// runs only the templates that read what it sets, and head only those that differ from base.
type outputKey struct {
	digest  uint64
	variant string
	skipped string // which of its templates lie in a subchart that is off
	hidden  string // the subcharts that are off, if it calls a helper of one
}

var digestSeed = maphash.MakeSeed()

// key also tells whether the group is opaque in the variant: one that passes an action to `tpl` may read anything.
func (c *Chart) key(g *group, v object.Variant, r *reading) (key outputKey, opaque bool) {
	if r.digests[g] == 0 {
		r.digests[g] = c.digest(g, r.defaults)
	}
	seen := object.Variant{Forced: v.Forced, Namespace: v.Namespace, Upgrade: v.Upgrade}
	for _, s := range v.Settings {
		if symbolic.Overlaps(g.reads, s.Path) {
			seen.Settings = append(seen.Settings, s)
			opaque = opaque || (g.expands && holdsText(s.Value, "{{"))
		}
	}
	key.digest = r.digests[g]
	if opaque && !g.opaque {
		wide := *g
		wide.widen()
		key.digest, seen = c.digest(&wide, r.defaults), v
	}
	if g.capabilities {
		seen.APIVersions, seen.KubeVersion = v.APIVersions, v.KubeVersion
	}
	key.variant = seen.Key()
	for i, t := range g.templates {
		if slices.Contains(r.off, t.scope) {
			key.skipped += fmt.Sprint(i, " ")
		}
	}
	if c.helpersFor(g, r) != c.set {
		for _, s := range r.off {
			key.hidden += s.name("") + "\n"
		}
	}
	if g.printsValue && len(seen.Settings) > 0 {
		for _, file := range v.Files { // the origins of what it prints
			data, _ := c.files.ReadFile(file)
			key.variant += fmt.Sprint(file, maphash.Bytes(digestSeed, data))
		}
	}
	return key, opaque || g.opaque
}

func (g *group) widen() {
	g.reads, g.opaque, g.files, g.capabilities = [][]string{nil}, true, true, true
}

// digest stands for everything but the variant.
func (c *Chart) digest(g *group, defaults map[string]any) uint64 {
	if g.expands && slices.ContainsFunc(g.reads, func(path []string) bool {
		value, _ := object.Lookup(defaults, path...)
		return holdsText(value, "{{")
	}) {
		g.widen()
	}
	var h maphash.Hash
	h.SetSeed(digestSeed)
	for _, t := range g.templates {
		maphash.WriteComparable(&h, t.Analysis) // stands for the text and its helpers
		maphash.WriteComparable(&h, t.silent)
	}
	for _, path := range g.reads {
		value, found := object.Lookup(defaults, path...)
		// How much of the path exists decides whether following it fails.
		for ; !found; path = path[:len(path)-1] {
			parent, parentFound := object.Lookup(defaults, path[:len(path)-1]...)
			value, found = fmt.Sprintf("%d%T", len(path), parent), parentFound
		}
		hashValue(&h, value)
	}
	maphash.WriteComparable(&h, c.stubsHelpers())
	maphash.WriteComparable(&h, [2]string{c.options.Release, c.options.Namespace})
	if g.capabilities {
		hashValue(&h, c.kubeVersion)
	}
	for _, s := range c.scopes {
		// A subchart sees nothing of its parent's Chart.yaml, which most changes touch for its version.
		if slices.ContainsFunc(g.templates, func(t *Template) bool { return object.HasPrefix(s.path, t.scope.path) }) {
			_ = json.NewEncoder(&h).Encode(s.chart.Metadata) // a hash takes every write
			if g.files {
				hashFiles(&h, s.chart.Files)
			}
		}
		if g.opaque {
			hashFiles(&h, s.chart.Templates)
		}
		if g.printsValue {
			hashFiles(&h, s.chart.Raw)
		}
	}
	return h.Sum64()
}

func hashFiles(h *maphash.Hash, files []*chart.File) {
	for _, f := range files {
		hashValue(h, f.Name)
		maphash.WriteComparable(h, maphash.Bytes(digestSeed, f.Data))
	}
}

func hashValue(h *maphash.Hash, value any) {
	switch v := value.(type) {
	case []any:
		maphash.WriteComparable(h, [2]int{'[', len(v)})
		for _, item := range v {
			hashValue(h, item)
		}
	case map[string]any:
		maphash.WriteComparable(h, [2]int{'{', len(v)})
		for _, key := range slices.Sorted(maps.Keys(v)) {
			hashValue(h, key)
			hashValue(h, v[key])
		}
	case string:
		maphash.WriteComparable(h, len(v))
		h.WriteString(v)
	default:
		fmt.Fprintf(h, "%T%v", v, v)
	}
}
