package hive

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// addPatchGaps lists the patches of RBAC objects that the change brings to Hive sets, or takes from them.
func addPatchGaps(pass *rules.Pass, part *report.Report) {
	if pass.Diff == nil {
		return
	}
	u := &part.Units[0]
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
