package render

import (
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/symbolic"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// KubeVersion is the Kubernetes that charts are rendered for, unless a variant names another.
const KubeVersion = "v1.34.0"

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
	given := object.Variant{Settings: object.Flatten(c.MadeUp)}.With(c.options.Settings...).Values()
	defaults, err := chartutil.CoalesceValues(c.root.chart, given)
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
		c.MadeUp, c.Defaults = object.Overlay(c.MadeUp, settings), c.overlay(settings)
		c.regroup()
	}
	return len(settings) > 0
}

// overlay lays settings over the defaults, and hands `global` down to the subcharts.
func (c *Chart) overlay(settings []object.Setting) map[string]any {
	all := slices.Clip(settings)
	for _, s := range settings {
		for _, sub := range c.scopes[1:] {
			if s.Path[0] == "global" {
				all = append(all, object.Setting{Path: slices.Concat(sub.path, s.Path), Value: s.Value})
			}
		}
	}
	return object.Overlay(c.Defaults, all)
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
	return symbolic.Env{Defaults: object.Overlay(c.Defaults, inherited), KubeVersion: KubeVersion, ServesAPI: chartutil.DefaultVersionSet.Has}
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

func capabilities(v object.Variant) *chartutil.Capabilities {
	caps := chartutil.DefaultCapabilities.Copy()
	caps.APIVersions = slices.Concat(caps.APIVersions, v.APIVersions)
	for _, version := range []string{KubeVersion, v.KubeVersion} {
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
