package argopolicy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Fence is what an AppProject lets its applications deploy, and where.
type Fence struct {
	Namespace            string // the project's own, which is Argo CD's
	Destinations, Denied []Opening
	Kinds, DeniedKinds   []Opening // of cluster-wide objects
}

func (f Fence) equal(other Fence) bool {
	same := func(a, b []Opening) bool {
		return slices.EqualFunc(a, b, func(a, b Opening) bool { return a.Outer == b.Outer && a.Inner == b.Inner })
	}
	return same(f.Destinations, other.Destinations) && same(f.Denied, other.Denied) && same(f.Kinds, other.Kinds) && same(f.DeniedKinds, other.DeniedKinds)
}

// Opening is a pair of patterns: a cluster and a namespace, or an API group and a kind.
type Opening struct {
	Outer, Inner string
	At           object.Origin
}

// Covers reports whether it takes in all that another does.
func (o Opening) Covers(other Opening) bool {
	return Matches(o.Outer, other.Outer) && Matches(o.Inner, other.Inner)
}

// Beyond returns the openings that none of the others covers.
func Beyond(openings, others []Opening) []Opening {
	return slices.DeleteFunc(slices.Clone(openings), func(o Opening) bool {
		return slices.ContainsFunc(others, func(other Opening) bool { return other.Covers(o) })
	})
}

// InCluster is the name of the cluster that Argo CD runs in.
const InCluster = "in-cluster"

func (s *Source) readFence(o *object.Object) Fence {
	type kind struct{ Group, Kind string }
	spec := decode[struct {
		Spec struct {
			Destinations                                       []struct{ Server, Name, Namespace string }
			ClusterResourceWhitelist, ClusterResourceBlacklist []kind
		}
	}](o).Spec
	f := Fence{Namespace: o.Namespace}
	for i, d := range spec.Destinations {
		cluster := strings.Replace(cmp.Or(d.Server, d.Name), "https://kubernetes.default.svc", InCluster, 1)
		at := s.rendered(s.Inputs, o, o.Field("spec", "destinations").Item(i).Field("namespace"), "namespace", d.Namespace).At
		opening := Opening{strings.TrimPrefix(cluster, "!"), strings.TrimPrefix(d.Namespace, "!"), at}
		if opening.Outer == cluster && opening.Inner == d.Namespace {
			f.Destinations = append(f.Destinations, opening)
			continue
		}
		// A negated pattern also matches all else.
		f.Denied = append(f.Denied, opening)
		if opening.Outer != cluster {
			opening.Outer = "*"
		}
		if opening.Inner != d.Namespace {
			opening.Inner = "*"
		}
		f.Destinations = append(f.Destinations, opening)
	}
	kinds := func(key string, written []kind) (openings []Opening) {
		for i, k := range written {
			openings = append(openings, Opening{k.Group, k.Kind, s.rendered(s.Inputs, o, o.Field("spec", key).Item(i).Field("kind"), "kind", k.Kind).At})
		}
		return openings
	}
	f.Kinds, f.DeniedKinds = kinds("clusterResourceWhitelist", spec.ClusterResourceWhitelist), kinds("clusterResourceBlacklist", spec.ClusterResourceBlacklist)
	return f
}
