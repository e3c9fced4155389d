package helm

import (
	"cmp"

	"github.com/rbacbot/rbacbot/internal/object"
)

func (c *Chart) namespace(v object.Variant) string { return cmp.Or(v.Namespace, c.options.Namespace) }

// release returns .Release in a variant.
func (c *Chart) release(v object.Variant) map[string]any {
	revision := 1
	if v.Upgrade {
		revision = 2
	}
	return map[string]any{
		"Name": c.options.Release, "Namespace": c.namespace(v),
		"IsInstall": !v.Upgrade, "IsUpgrade": v.Upgrade, "Revision": revision, "Service": "Helm",
	}
}
