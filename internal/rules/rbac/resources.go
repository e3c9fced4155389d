package rbacrules

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
)

// addResource makes one of the rule's resources a part of a fault, which lies at the first.
func (r policyRule) addResource(f *fault, i int) {
	if f.values, f.meant = append(f.values, r.Resources[i]), append(f.meant, r.resources[i]); f.path == nil {
		f.path = r.path.To("resources", i)
	}
}

// meantResource returns the resource that one of the rule's evidently stands for, which as a rule is itself.
func (r policyRule) meantResource(written string) string {
	name, subresource, isSubresource := strings.Cut(written, "/")
	if strings.Contains(written, rbac.All) || !r.hasOnlyKnownGroups() {
		return written
	}
	parent := r.find(name)
	for _, test := range []func(*resource) bool{func(o *resource) bool { return o.goesBy(name) }, func(o *resource) bool { return o.resembles(name) }} {
		if parent == nil {
			parent = r.known.first(func(o *resource) bool { return slices.Contains(r.groups, o.group) && test(o) })
		}
		if parent == nil {
			parent = r.elsewhere(func(o *resource) bool { return test(o) && (o.plural == name || every(r.groups, isClosed)) })
		}
	}
	switch {
	case parent == nil:
		return written
	case !isSubresource:
		return parent.plural
	}
	known := append(parent.subresources(), finalizers)
	if parent.plural == "nodes" {
		known = append(known, kubeletPaths...)
	}
	if i := slices.IndexFunc(known, func(name string) bool { return isSlip(strings.ToLower(subresource), name) }); i >= 0 && !slices.Contains(known, subresource) {
		subresource = known[i]
	}
	return parent.plural + "/" + subresource
}

// finalizers is no endpoint: admission asks about it for any resource, with the verb `update`.
const finalizers = "finalizers"

// kubeletPaths are the subresources of a node that the kubelet asks about.
var kubeletPaths = []string{"stats", "metrics", "log", "spec", "pods", "healthz", "configz", "checkpoint"}

func (r *resource) subresources() []string {
	return slices.DeleteFunc(object.SortedKeys(r.verbs), func(name string) bool { return name == "" })
}

func (r policyRule) resourceFaults() (faults []fault) {
	if slices.Contains(r.Resources, rbac.All) {
		return nil
	}
	for i, written := range r.Resources {
		meant := r.resources[i]
		f := fault{rule: UnknownResource, path: r.path.To("resources", i), values: []string{written}, what: "has the resource " + object.Quote(written)}
		name, subresource, _ := strings.Cut(meant, "/")
		switch parent := r.find(name); {
		case (name != rbac.All && strings.Contains(name, rbac.All)) || strings.Contains(subresource, rbac.All):
			f.rule, f.advice = PartialWildcard, "A `*` is no wildcard there, so it matches nothing. List what is meant by name."
			f.noFix = "only the author knows which ones are meant"
		case name == rbac.All || !r.hasOnlyKnownGroups():
			continue
		case meant != written && slices.Contains(r.Resources, meant):
			continue
		case meant != written:
			f.advice = "No resource has that name, so it grants nothing. Write " + object.Quote(meant) + "."
			f.fix = &replacement{path: f.path, text: meant, widens: true}
		case parent != nil && r.lacks(parent, subresource):
			f.advice = missingSubresource(parent, subresource)
		case parent == nil && every(r.groups, isClosed) && r.hasUsualVerbs() && r.elsewhere(func(o *resource) bool { return o.plural == name }) == nil:
			f.advice = "The API group " + object.QuoteAll(r.groups) + " has no such resource, and no CRD can add one, so it grants nothing. " +
				"Write the name and the group that `kubectl api-resources` shows."
		default:
			continue
		}
		faults = append(faults, f)
	}
	return faults
}

// askedAbout lists subresources that nothing serves, and that Kubernetes or a proxy in front of a pod asks the authorizer about.
var askedAbout = []string{finalizers, "restricted", "rollback", "http", "api"}

// lacks reports whether nothing gives a subresource a meaning.
func (r policyRule) lacks(parent *resource, subresource string) bool {
	if parent.verbs == nil || parent.verbs[subresource] != nil || !r.hasUsualVerbs() {
		return false
	}
	// Such a proxy may be set to any word, but then for one object. The kubelet gains words with each release.
	return subresource == "status" || subresource == "scale" ||
		(isClosed(parent.group) && parent.plural != "nodes" && len(r.ResourceNames) == 0 && !slices.Contains(askedAbout, subresource) && !strings.Contains(subresource, "metrics"))
}

func missingSubresource(parent *resource, subresource string) string {
	if parent.isCRD {
		return "The CRD " + object.Quote(parent.plural+"."+parent.group) + " has no subresource " + object.Quote(subresource) +
			", so it grants nothing. Add that to the CRD's `subresources`, or remove it here."
	}
	if others := parent.subresources(); len(others) > 0 {
		return "There is no such subresource, so it grants nothing. Remove it, or use one of " + object.QuoteAll(others) + "."
	}
	return object.Quote(parent.plural) + " has no subresources, so it grants nothing. Remove it."
}
