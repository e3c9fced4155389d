package chart

import (
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm"
)

// secondRelease returns an Outcome's Beside. The release's name is part of a loaded chart, so each call loads it anew.
func (l *Loaded) secondRelease(first *Version, options helm.Options) func(object.Variant, bool) *object.Render {
	if !first.Loads() || !first.Unit.HasReleaseNamespace() {
		return nil
	}
	return func(v object.Variant, sameName bool) *object.Render {
		const other = "second"
		options := options
		if v.Namespace = other; !sameName {
			options.Release = other
		}
		second, err := l.Session.Load(first.Files, first.Unit, options)
		if err != nil {
			return nil
		}
		defer second.Close()
		second.Supply(object.Flatten(first.Chart.MadeUp))
		return second.Render(v).Render
	}
}
