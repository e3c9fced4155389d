package argopolicy

import (
	"cmp"
	"slices"
	"strings"
)

// Region is a set of requests: one operation, on the actions and objects that two globs without braces match.
type Region struct {
	Operation
	Actions, Objects string
}

// Sample returns the region's most general request.
func (r Region) Sample() Request {
	return Request{r.Resource.Name, sample(r.Actions, r.slashes()), r.Resource.sample(r.Objects)}
}

func (r *Resource) slashes() int {
	if r.Shape == InProject || r.Shape == Address {
		return 1
	}
	return 0
}

func (r *Resource) sample(objects string) string {
	if r.Shape == Empty {
		return ""
	}
	return sample(objects, r.slashes())
}

// fit returns the usual spelling of a glob without braces, and whether any object of the resource can match it.
func (r *Resource) fit(pattern string) (objects string, fits bool) {
	slashes := strings.Count(r.sample(pattern), "/")
	switch {
	case r.Shape == Empty:
		return "*", Matches(pattern, "")
	case strings.ContainsAny(pattern, "' "):
		return pattern, false
	case r.Shape == InProject && pattern == "*":
		return "*/*", true
	case r.Shape == InProject:
		return pattern, (slashes == 1 || slashes == 2) && !strings.HasSuffix(pattern, "/")
	case r.Shape == Named:
		return pattern, slashes == 0 && pattern != ""
	case pattern == "*/*":
		return "*", true
	}
	return pattern, !IsLiteral(pattern) || strings.Contains(pattern, "://") || (r.Name != Clusters && strings.ContainsAny(pattern, ":."))
}

// Fits reports whether some object of the resource matches a glob.
func (r *Resource) Fits(pattern string) bool { return len(r.objects(pattern, "")) > 0 }

// objects lists the patterns that a glob stands for; given a project, within it.
func (r *Resource) objects(pattern, project string) []string {
	var found []string
	expanded, _ := alternatives(pattern)
	for _, alternative := range expanded {
		objects, fits := r.fit(alternative)
		switch {
		case project == "" || !fits:
		case r.Name == Projects:
			objects, fits = overlap(objects, project, 0)
		case r.OfProject:
			objects, fits = overlap(objects, project+"/*", 1)
		default:
			fits = false
		}
		if fits {
			found = append(found, objects)
		}
	}
	return found
}

// actions lists the patterns of the operation that a glob stands for.
func (o Operation) actions(pattern string) []string {
	if o.slashes() == 0 {
		if Matches(pattern, o.Action) {
			return []string{o.Action}
		}
		return nil
	}
	var found []string
	expanded, _ := alternatives(pattern)
	for _, alternative := range expanded {
		if actions, fits := overlap(o.Action+"*", alternative, o.slashes()); fits && strings.Count(sample(actions, o.slashes()), "/") == o.slashes() {
			found = append(found, actions)
		}
	}
	return found
}

// HasAction reports whether a glob matches an action of the resource.
func (r *Resource) HasAction(pattern string) bool {
	return slices.ContainsFunc(r.Actions, func(action string) bool { return len(Operation{r, action}.actions(pattern)) > 0 })
}

// regions returns what a `p` line names; given a project, within it.
func (l *Line) regions(project string) []Region {
	var regions []Region
	for _, resource := range Resources {
		if !Matches(l.Resource, resource.Name) {
			continue
		}
		objects := resource.objects(l.Object, project)
		for _, action := range resource.Actions {
			o := Operation{resource, action}
			for _, actions := range o.actions(l.Action) {
				for _, pattern := range objects {
					regions = append(regions, Region{o, actions, pattern})
				}
			}
		}
	}
	return regions
}

// dependents returns the regions of other operations for which a server may ask about this one.
func (r Region) dependents() []Region {
	if r.Resource.Name != Applications {
		return nil
	}
	switch r.Action {
	case "get":
		return []Region{{Operation{resourceNamed(Logs), "get"}, "get", r.Objects}, {Operation{resourceNamed(Exec), "create"}, "create", r.Objects}}
	case "update", "delete":
		return []Region{{Operation{r.Resource, r.Action + "/"}, r.Action + "/*", r.Objects}}
	case "sync":
		return []Region{{Operation{r.Resource, "rollback"}, "rollback", r.Objects}}
	}
	return nil
}

func (r Region) meet(other Region) (Region, bool) {
	objects, shared := overlap(r.Objects, other.Objects, r.Resource.slashes())
	if !shared {
		return r, false
	}
	actions, shared := overlap(r.Actions, other.Actions, r.slashes())
	return Region{r.Operation, actions, objects}, shared
}

// covers reports whether a region holds another of its operation.
func (r Region) covers(other Region) bool {
	request := other.Sample()
	return Matches(r.Objects, request.Object) && Matches(r.Actions, request.Action)
}

func (r Region) compare(other Region) int {
	return cmp.Or(cmp.Compare(slices.Index(operations, r.Operation), slices.Index(operations, other.Operation)),
		cmp.Compare(r.Objects, other.Objects), cmp.Compare(r.Actions, other.Actions))
}

// regionSet holds regions by operation and object.
type regionSet struct {
	has     map[Region]bool
	indexes map[Operation]*index[Region]
}

func (s *regionSet) add(r Region) {
	if s.has == nil {
		s.has, s.indexes = map[Region]bool{}, map[Operation]*index[Region]{}
	}
	if s.indexes[r.Operation] == nil {
		s.indexes[r.Operation] = &index[Region]{}
	}
	if !s.has[r] {
		s.has[r] = true
		s.indexes[r.Operation].add(r.Objects, r)
	}
}

func (s *regionSet) around(r Region) []Region {
	if x := s.indexes[r.Operation]; x != nil {
		return x.around(r.Objects)
	}
	return nil
}

// covering returns the other regions that hold one. Of two that hold each other, the first in order is the outer.
func (s *regionSet) covering(r Region) []Region {
	x := s.indexes[r.Operation]
	if x == nil {
		return nil
	}
	return slices.DeleteFunc(x.above(r.Sample().Object), func(outer Region) bool {
		return outer == r || !outer.covers(r) || (r.covers(outer) && r.compare(outer) < 0)
	})
}

// maxRefinements bounds the overlaps that are tried for one subject: wildcards that cross multiply them.
const maxRefinements = 10_000

// refine adds to the seeds their overlaps with the boundaries, so that a policy treats all of a
// region as it treats its sample, but for the other regions within it. The result is sorted.
func refine(seeds []Region, boundaries ...*regionSet) (regions []Region, complete bool) {
	regions = slices.Compact(slices.SortedFunc(slices.Values(seeds), Region.compare))
	seen := make(map[Region]bool, len(regions))
	for _, r := range regions {
		seen[r] = true
	}
	limit := 2*len(regions) + maxRefinements
	for i := 0; i < len(regions) && len(regions) < limit; i++ {
		first := len(regions)
		for _, set := range boundaries {
			for _, boundary := range set.around(regions[i]) {
				if both, shared := regions[i].meet(boundary); shared && !seen[both] {
					seen[both], regions = true, append(regions, both)
				}
			}
		}
		slices.SortFunc(regions[first:], Region.compare) // the order of lines must not decide where the limit falls
	}
	slices.SortFunc(regions, Region.compare)
	return regions, len(regions) < limit
}
