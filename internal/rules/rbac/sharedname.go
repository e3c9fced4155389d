package rbacrules

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// checkSharedNames renders a second release beside the first, for the variants in which a cluster-wide object is named anew.
func checkSharedNames(pass *rules.Pass) (findings []rules.Finding) {
	if pass.Base == nil || pass.Head == nil || pass.Base.Beside == nil || pass.Head.Beside == nil {
		return nil
	}
	baseTexts, headTexts := newSources(pass.Base.Files), newSources(pass.Head.Files)
	judged, known := map[object.Origin]bool{}, map[*object.Object]bool{}
	for i := range min(len(pass.Base.Renders), len(pass.Head.Renders)) {
		v, before, after := pass.Head.Renders[i].Variant, clusterWide(pass.Base.Renders[i]), clusterWide(pass.Head.Renders[i])
		if v.Deployment != nil || len(v.Forced) > 0 || len(before) == 0 {
			continue
		}
		var named []*object.Object
		for _, o := range after {
			if known[o] {
				continue
			}
			known[o] = true
			isAsBefore := func(old *object.Object) bool {
				return old.ID == o.ID && (!pass.Touches(o.Template) || baseTexts.line(nameAt(old)) == headTexts.line(nameAt(o)))
			}
			if !slices.ContainsFunc(before, isAsBefore) && !judged[nameAt(o)] {
				judged[nameAt(o)], named = true, append(named, o)
			}
		}
		// A name that follows the namespace alone, or the release alone, passes the first test.
		for _, sameName := range []bool{false, true} {
			if len(named) == 0 {
				break
			}
			shared := sharedWith(pass.Head.Beside(v, sameName), named)
			if len(shared) == 0 {
				continue
			}
			second := pass.Base.Beside(v, sameName)
			wasShared := sharedWith(second, before)
			for _, o := range shared {
				// Where the chart had shared names already, only one that takes the place of a unique one counts.
				isReplaced := func(old *object.Object) bool {
					stays := old.ID != o.ID && slices.ContainsFunc(after, func(now *object.Object) bool { return now.ID == old.ID })
					return old.Kind == o.Kind && old.Template == o.Template && !stays && !slices.Contains(wasShared, old)
				}
				if second != nil && len(second.Failures) == 0 && (len(wasShared) == 0 || slices.ContainsFunc(before, isReplaced)) {
					findings = append(findings, sharedName(o, v, sameName))
				}
			}
			named = slices.DeleteFunc(named, func(o *object.Object) bool { return slices.Contains(shared, o) })
		}
	}
	return findings
}

func clusterWide(r *object.Render) []*object.Object {
	return slices.DeleteFunc(slices.Clone(r.Objects), func(o *object.Object) bool {
		return (o.Kind != object.ClusterRole && o.Kind != object.ClusterRoleBinding) || o.Set != nil || o.Holder != nil || isHook(o)
	})
}

// sharedWith returns the objects that another release has too. That may be nil.
func sharedWith(second *object.Render, objects []*object.Object) []*object.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool {
		return second == nil || !slices.ContainsFunc(second.Objects, func(theirs *object.Object) bool { return theirs.ID == o.ID })
	})
}

func sharedName(o *object.Object, v object.Variant, sameName bool) rules.Finding {
	in, remedy := "every release", "Put the release's name and namespace in it"
	if sameName {
		in, remedy = "releases of one name in different namespaces", "Put the release's namespace in it"
	}
	return rules.Finding{
		Rule: SharedName, Key: o.String(), At: nameAt(o).Span(), Witness: v, Decision: "shared names",
		Message: o.Describe() + " has the same name in " + in + v.After(", ") + ", where the chart gave each release its own. " +
			"Helm then refuses to install or upgrade a second release in the cluster. " + remedy + ".",
		NoFix: "the name has to change wherever it is referred to",
	}
}
