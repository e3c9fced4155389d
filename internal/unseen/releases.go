package unseen

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"
)

var documentStart = regexp.MustCompile(`(?m)^---.*`)

// RBACInReleases compares two versions of a helmfile or of k3s' HelmCharts, whose charts are never rendered.
// It returns the keys of the first changed value that looks like RBAC.
func RBACInReleases(name string, before, after []byte) (keys []string, found bool) {
	was, is := releaseValues(name, string(before)), releaseValues(name, string(after))
	for _, id := range slices.Sorted(maps.Keys(is)) {
		if keys, found = ChangedRBAC(was[id], is[id]); found {
			return keys, true
		}
	}
	return nil, false
}

// releaseValues returns each set of values that a file gives to a release.
func releaseValues(name, text string) map[string]any {
	if !strings.Contains(name, "helmfile") && !strings.Contains(text, "helm.cattle.io/") {
		return nil
	}
	values := map[string]any{}
	for _, document := range documentStart.Split(text, -1) {
		var d struct {
			Metadata struct{ Name, Namespace string }
			Spec     struct{ ValuesContent, Set any }
			Releases []struct {
				Name, Namespace string
				Values          []any
				Set             []struct{ Name, Value any }
			}
		}
		if yaml.Unmarshal([]byte(document), &d) != nil {
			continue // a template, in which only whole roles and rules are found
		}
		id := path.Join(d.Metadata.Namespace, d.Metadata.Name)
		values[id], values[id+" set"] = d.Spec.ValuesContent, d.Spec.Set
		for _, r := range d.Releases {
			id = path.Join(r.Namespace, r.Name)
			for i, given := range slices.DeleteFunc(r.Values, func(v any) bool { _, isFile := v.(string); return isFile }) {
				values[id+" "+strconv.Itoa(i)] = given
			}
			for _, s := range r.Set {
				key, _ := s.Name.(string)
				values[id+" set "+key] = map[string]any{key: s.Value}
			}
		}
	}
	return values
}
