package object

import (
	"cmp"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
)

// Permission is one verb on one resource, or on one URL. An empty ResourceName means every name.
type Permission struct {
	APIGroup       string `json:"apiGroup"`
	Resource       string `json:"resource"`
	ResourceName   string `json:"resourceName"`
	NonResourceURL string `json:"nonResourceURL"`
	Verb           string `json:"verb"`
}

// Compare orders permissions by their fields in turn.
func (p Permission) Compare(q Permission) int {
	return cmp.Or(
		cmp.Compare(p.NonResourceURL, q.NonResourceURL), cmp.Compare(p.APIGroup, q.APIGroup),
		cmp.Compare(p.Resource, q.Resource), cmp.Compare(p.ResourceName, q.ResourceName), cmp.Compare(p.Verb, q.Verb))
}

// Target words what the verb applies to, for a message: "`deployments.apps/scale`", "the URL `/metrics`".
func (p Permission) Target() string {
	var text string
	switch {
	case p.NonResourceURL != "":
		return "the URL " + Quote(p.NonResourceURL)
	case p.Resource == rbacv1.ResourceAll && p.APIGroup == rbacv1.APIGroupAll:
		text = "every resource"
	case p.Resource == rbacv1.ResourceAll && p.APIGroup == "":
		text = "every resource of the core group"
	case p.Resource == rbacv1.ResourceAll:
		text = "every resource of " + Quote(p.APIGroup)
	case p.APIGroup == rbacv1.APIGroupAll:
		text = Quote(p.Resource) + " of every group"
	case p.APIGroup == "":
		text = Quote(p.Resource)
	default:
		parent, _, _ := strings.Cut(p.Resource, "/")
		text = Quote(parent + "." + p.APIGroup + p.Resource[len(parent):])
	}
	if p.ResourceName != "" {
		text += " named " + Quote(p.ResourceName)
	}
	return text
}

// Permissions expands a rule to the product of its lists. A wildcard stays as written.
func Permissions(rule rbacv1.PolicyRule) []Permission {
	names := rule.ResourceNames
	if len(names) == 0 {
		names = []string{""}
	}
	var all []Permission
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			for _, name := range names {
				for _, verb := range rule.Verbs {
					all = append(all, Permission{APIGroup: group, Resource: resource, ResourceName: name, Verb: verb})
				}
			}
		}
	}
	for _, url := range rule.NonResourceURLs {
		for _, verb := range rule.Verbs {
			all = append(all, Permission{NonResourceURL: url, Verb: verb})
		}
	}
	return all
}
