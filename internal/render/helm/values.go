package helm

import (
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
	"github.com/rbacbot/rbacbot/internal/unit"
)

func (c *Chart) isModule() bool { return c.Unit.Kind == unit.Module }

// coalesce works out the defaults once. Variants are laid over the result, which spares Helm's deep copy for each.
func (c *Chart) coalesce() error {
	if c.isModule() {
		var err error
		if c.schema, err = moduleSchema(c.files, c.Unit, "openapi/values.yaml"); err != nil {
			return err
		}
		c.MadeUp = c.schema.WithDefaults(nil)
	}
	c.given = slices.Concat(object.Flatten(c.MadeUp), c.options.Settings)
	defaults, err := chartutil.CoalesceValues(c.root.chart, object.Variant{Settings: c.given}.Values())
	if err != nil {
		return c.errorIn("values.yaml", err)
	}
	c.Defaults = defaults
	return nil
}

// Supply adds values without which the chart does not render, where it has none of its own. It reports whether any was new.
func (c *Chart) Supply(settings []object.Setting) bool {
	settings = slices.DeleteFunc(slices.Clone(settings), func(s object.Setting) bool {
		own, _ := object.Lookup(c.Defaults, s.Path...)
		_, isMap := own.(map[string]any)
		return symbolic.IsTrue(own) || own == false || isMap
	})
	if len(settings) > 0 {
		c.MadeUp, c.Defaults = object.Overlay(c.MadeUp, settings), c.overlay(&reading{defaults: c.Defaults}, settings)
		c.given = append(c.given, settings...)
		c.regroup()
	}
	return len(settings) > 0
}

// overlay lays settings over a reading's defaults, and hands each `global` down to the subcharts that are on. The outer one wins.
func (c *Chart) overlay(r *reading, settings []object.Setting) map[string]any {
	all := slices.Clip(settings)
	for _, sub := range c.scopes[1:] {
		for depth := len(sub.path) - 1; depth >= 0 && !slices.Contains(r.off, sub); depth-- {
			for _, s := range settings {
				if len(s.Path) > depth && s.Path[depth] == "global" && object.HasPrefix(s.Path, sub.path[:depth]) {
					all = append(all, object.Setting{Path: slices.Concat(sub.path, s.Path[depth:]), Value: s.Value})
				}
			}
		}
	}
	return object.Overlay(r.defaults, all)
}

// Env returns the defaults for evaluating what a walk found. A walk knows one `global`, so it gets the subcharts' too.
func (c *Chart) Env() symbolic.Env {
	var inherited []object.Setting
	for _, sub := range c.scopes[1:] {
		global, _ := object.Lookup(c.Defaults, append(slices.Clip(sub.path), "global")...)
		for _, s := range object.Flatten(map[string]any{"global": global}) {
			if _, own := object.Lookup(c.Defaults, s.Path...); !own && len(s.Path) > 1 {
				inherited = append(inherited, s)
			}
		}
	}
	defaults := object.Overlay(c.Defaults, append(inherited, c.hiddenDefaults()...))
	return symbolic.Env{Defaults: defaults, KubeVersion: c.kubeVersion, ServesAPI: chartutil.DefaultVersionSet.Has}
}

// hiddenDefaults removes what a template would take from a subchart that is off by default, so that the search sets it.
func (c *Chart) hiddenDefaults() (removed []object.Setting) {
	r, values := c.read(object.Variant{})
	for _, t := range c.Templates {
		for _, path := range t.Reads {
			_, declared := object.Lookup(c.Defaults, path...)
			_, visible := object.Lookup(values, path...)
			isSwitch := slices.ContainsFunc(c.groups, func(g *group) bool { return symbolic.Overlaps(g.switches, path) })
			if declared && !visible && !isSwitch && !slices.Contains(r.off, t.scope) {
				removed = append(removed, object.Setting{Path: path})
			}
		}
	}
	return removed
}

// Schema returns what the chart's schemas say about the value at a path, or nil.
func (c *Chart) Schema(path []string) *Schema {
	if c.isModule() {
		return c.schema.At(path...)
	}
	for _, s := range slices.Backward(c.scopes) {
		if !object.HasPrefix(path, s.path) || len(s.chart.Schema) == 0 {
			continue
		}
		// A schema only suggests values here, so one that does not parse suggests none.
		schema, _ := remember(c.session.schemas, &s.chart.Schema[0], func() (*Schema, error) {
			schema, _ := parseSchema("values.schema.json", s.chart.Schema)
			schema.link()
			return schema, nil
		})
		if found := schema.At(path[len(s.path):]...); found != nil {
			return found
		}
	}
	return nil
}

func (c *Chart) capabilities(v object.Variant) *chartutil.Capabilities {
	caps := chartutil.DefaultCapabilities.Copy()
	caps.APIVersions = slices.Concat(caps.APIVersions, v.APIVersions)
	for _, version := range []string{c.kubeVersion, v.KubeVersion} {
		if parsed, err := chartutil.ParseKubeVersion(version); err == nil {
			caps.KubeVersion = *parsed
		}
	}
	return caps
}

// holdsText reports whether one string in a value contains all of the texts.
func holdsText(value any, texts ...string) bool {
	switch v := value.(type) {
	case string:
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(v, text) })
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return holdsText(item, texts...) })
	case map[string]any:
		for key, item := range v {
			if holdsText(key, texts...) || holdsText(item, texts...) {
				return true
			}
		}
	}
	return false
}

func deepCopy(value any) any {
	switch v := value.(type) {
	case []any:
		copied := make([]any, len(v))
		for i, item := range v {
			copied[i] = deepCopy(item)
		}
		return copied
	case map[string]any:
		copied := make(map[string]any, len(v))
		for key, item := range v {
			copied[key] = deepCopy(item)
		}
		return copied
	}
	return value
}
