package render

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"maps"
	"reflect"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/rbacbot/rbacbot/internal/gotmpl"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/symbolic"
)

// reading is a chart's defaults as one Helm sees them, with some of its subcharts off.
type reading struct {
	defaults map[string]any
	digests  map[*group]uint64
	off      []*scope
	set      *gotmpl.Set // without the helpers of those that are off; nil until needed
}

type readingKey struct {
	helm4 bool
	off   string
	given string // the subcharts that are given values, where that matters
}

// MergeValues lays one values file over another, as Helm does before it looks at the chart.
func MergeValues(under, over map[string]any) map[string]any {
	return object.Variant{Settings: slices.Concat(object.Flatten(under), object.Flatten(over))}.Values()
}

// Helm4Values returns the documents of a values file merged, where Helm 3 takes the first.
// If one does not parse, Helm 4 installs nothing, and Helm 3's reading is the only one.
func (s *Session) Helm4Values(data []byte) map[string]any {
	first, _ := s.valuesParser(data)() // ParseValues reports a fault
	if !bytes.Contains(data, []byte("\n---")) {
		return first
	}
	var merged map[string]any
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return merged
		}
		values, invalid := s.valuesParser(document)()
		if err != nil || invalid != nil {
			return first
		}
		merged = MergeValues(merged, values)
	}
}

// read returns the reading of a variant, and its values. Helm decides which subcharts are
// on from the defaults of all, and then merges again without the others.
func (c *Chart) read(settings []object.Setting, helm4 bool) (*reading, map[string]any) {
	helm4 = helm4 || c.needsHelm4
	key := readingKey{helm4: helm4}
	var given []*scope
	for _, sub := range c.root.children {
		if helm4 && slices.ContainsFunc(slices.Concat(c.given, settings), func(s object.Setting) bool { return s.Path[0] == sub.path[0] }) {
			given, key.given = append(given, sub), key.given+sub.path[0]+"\n"
		}
	}
	all := c.reading(key, nil, given)
	env := symbolic.Env{Defaults: c.overlay(all, settings)}
	var off []*scope
	for _, s := range c.scopes[1:] {
		if on, _ := env.Holds(s.enabled); !on {
			off, key.off = append(off, s), key.off+symbolic.PathKey(s.path)+"\n"
		}
	}
	if off == nil {
		return all, env.Defaults
	}
	r := c.reading(key, off, given)
	return r, c.overlay(r, settings)
}

func (c *Chart) reading(key readingKey, off, given []*scope) *reading {
	r, _ := remember(c.readings, key, func() (*reading, error) {
		r := &reading{defaults: c.Defaults, digests: map[*group]uint64{}, off: off}
		if key == (readingKey{}) {
			return r, nil
		}
		// Load has merged more than this without an error.
		ch := c.withOwnValues(c.root, off, key.helm4)
		if len(c.scopes) > 1 {
			_ = chartutil.ProcessDependenciesWithMerge(ch, nil)
		}
		if key.helm4 {
			dropNullDefaults(ch, func(sub string) bool {
				return slices.ContainsFunc(given, func(s *scope) bool { return s.path[0] == sub })
			})
		}
		if defaults, err := chartutil.CoalesceValues(ch, object.Variant{Settings: c.given}.Values()); err == nil {
			r.defaults = defaults
		}
		return r, nil
	})
	return r
}

// withOwnValues returns a chart and those of its subcharts that are on, before any took values from another.
func (c *Chart) withOwnValues(s *scope, off []*scope, helm4 bool) *chart.Chart {
	ch := &chart.Chart{Metadata: &chart.Metadata{Name: s.chart.Name()}, Values: c.ownValues(s, helm4)}
	for _, child := range s.children {
		if !slices.Contains(off, child) {
			ch.AddDependency(c.withOwnValues(child, off, helm4))
		}
	}
	for _, d := range s.chart.Metadata.Dependencies {
		if ch.Metadata.Dependencies == nil {
			ch.Metadata.Dependencies = []*chart.Dependency{}
		}
		if slices.ContainsFunc(ch.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == d.Name }) {
			imports := slices.Clone(d.ImportValues)
			for i, entry := range imports {
				if done, isDone := entry.(map[string]string); isDone { // Helm rewrites an entry that it has used
					imports[i] = map[string]any{"child": done["child"], "parent": done["parent"]}
				}
			}
			ch.Metadata.Dependencies = append(ch.Metadata.Dependencies, &chart.Dependency{Name: d.Name, ImportValues: imports})
		}
	}
	return ch
}

func (c *Chart) ownValues(s *scope, helm4 bool) map[string]any {
	if s == c.root && c.options.Values != nil {
		return c.options.Values
	}
	var values map[string]any
	for _, file := range s.chart.Raw {
		if values, _ = c.session.valuesParser(file.Data)(); helm4 { // it parsed when the chart was loaded
			values = c.session.Helm4Values(file.Data)
		}
	}
	return values
}

// dropNullDefaults removes them as Helm 4 does. It keeps those for a subchart that is given values from above.
func dropNullDefaults(ch *chart.Chart, isGiven func(sub string) bool) {
	cleaned := withoutNulls(ch.Values)
	for _, sub := range ch.Dependencies() {
		if values, has := ch.Values[sub.Name()]; has && isGiven(sub.Name()) {
			cleaned[sub.Name()] = values
		}
		dropNullDefaults(sub, func(name string) bool {
			_, given := object.Lookup(cleaned, sub.Name(), name)
			return given
		})
	}
	ch.Values = cleaned
}

func withoutNulls(values map[string]any) map[string]any {
	kept := make(map[string]any, len(values))
	for key, value := range values {
		if table, isMap := value.(map[string]any); isMap {
			kept[key] = withoutNulls(table)
		} else if value != nil {
			kept[key] = value
		}
	}
	return kept
}

// keyTests are the functions that tell a null from a key that is absent.
const keyTests = "dig hasKey get pick pluck"

// Helm4MayDiffer reports whether a template reads a default on which Helm 4 and Helm 3 disagree.
func (c *Chart) Helm4MayDiffer() bool {
	if c.isModule() || !slices.ContainsFunc(c.scopes, func(s *scope) bool {
		return holdsNull(s.chart.Values) || slices.ContainsFunc(s.chart.Raw, func(f *chart.File) bool { return bytes.Contains(f.Data, []byte("\n---")) })
	}) {
		return false
	}
	helm4 := c.reading(readingKey{helm4: true}, nil, nil).defaults
	return slices.ContainsFunc(c.groups, func(g *group) bool {
		testsKeys := g.expands || slices.ContainsFunc(g.templates, func(t *Template) bool { return c.slicer.Calls(t.file.Body(), keyTests) })
		return slices.ContainsFunc(slices.Concat(g.reads, g.switches), func(path []string) bool {
			old, hadKey := object.Lookup(c.Defaults, path...)
			value, hasKey := object.Lookup(helm4, path...)
			return !reflect.DeepEqual(old, value) || (testsKeys && hadKey != hasKey)
		})
	})
}

// chooseHelm takes a chart that only Helm 4 renders for one written for it.
func (c *Chart) chooseHelm() error {
	fails := func(v object.Variant) bool {
		return slices.ContainsFunc(c.Render(v).Faults, func(f Fault) bool { return !f.Refused && !f.Template.Doubtful })
	}
	if c.Helm4MayDiffer() && fails(object.Variant{}) && !fails(object.Variant{Helm4: true}) {
		c.Defaults, c.needsHelm4 = c.reading(readingKey{helm4: true}, nil, nil).defaults, true
	}
	return nil
}

func holdsNull(values map[string]any) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(values)), func(value any) bool {
		table, _ := value.(map[string]any)
		return value == nil || holdsNull(table)
	})
}

// helpersFor returns the helpers that a group sees: Helm drops those of a subchart that is off.
func (c *Chart) helpersFor(g *group, r *reading) *gotmpl.Set {
	if !slices.ContainsFunc(g.lenders, func(s *scope) bool { return slices.Contains(r.off, s) }) {
		return c.set
	}
	if r.set == nil {
		r.set = c.set.Without(func(f *gotmpl.File) bool { return slices.Contains(r.off, c.scopeOf[f]) })
	}
	return r.set
}
