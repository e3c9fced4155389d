package review

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// withParameters gives the OpenShift Templates of a side, which may be nil, the configured values.
func (w *workspace) withParameters(side *rules.Side) *rules.Side {
	if side == nil || len(w.config.TemplateParameters) == 0 {
		return side
	}
	parameters := object.Parameters{Values: w.config.TemplateParameters}
	side.Renders = slices.Clone(side.Renders)
	for i, render := range side.Renders {
		if objects := parameters.Apply(render.Objects); !slices.Equal(objects, render.Objects) {
			processed := *render
			processed.Objects, side.Renders[i] = objects, &processed
		}
	}
	return side
}

// addPatchGaps lists the patches of RBAC objects that the change brings to Hive sets, or takes from them.
func addPatchGaps(pass *rules.Pass, u *report.Unit) {
	base, head := patchesOf(pass.Base), patchesOf(pass.Head)
	unchanged := func(p setPatch) bool {
		return slices.ContainsFunc(base, p.equals) && slices.ContainsFunc(head, p.equals)
	}
	var said []setPatch
	for _, p := range slices.Concat(head, base) {
		sameTarget := func(other setPatch) bool { return other.ID == p.ID && other.set.ID == p.set.ID }
		if unchanged(p) || slices.ContainsFunc(said, sameTarget) {
			continue
		}
		said = append(said, p)
		u.Gaps = append(u.Gaps, object.Gap{
			Origin:  p.set.Field("spec", "patches").Item(p.Position).Origin(),
			Reason:  "the patch of " + p.Describe() + " in " + p.set.Describe() + " was not analysed: what it patches is in the cluster",
			Subject: p.String(), HidesRBAC: p.Kind != object.ServiceAccount && slices.ContainsFunc(head, p.equals), Changed: true,
		})
		if u.Status == report.Reviewed {
			u.Status = report.Partial
		}
	}
}

type setPatch struct {
	object.SetPatch
	set *object.HiveSet
}

func (p setPatch) equals(other setPatch) bool {
	return p.ID == other.ID && p.Patch == other.Patch && p.set.Template == other.set.Template && p.set.Targets.Key == other.set.Targets.Key
}

func patchesOf(side *rules.Side) []setPatch {
	if side == nil {
		return nil
	}
	var patches []setPatch
	seen := map[*object.HiveSet]bool{nil: true}
	for _, render := range side.Renders {
		for _, o := range render.Objects {
			if seen[o.Defines] {
				continue
			}
			seen[o.Defines] = true
			for _, p := range o.Defines.Patches {
				patches = append(patches, setPatch{p, o.Defines})
			}
		}
	}
	return patches
}
