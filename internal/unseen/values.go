package unseen

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

var (
	// `rules` and `roles` are not among these: routes, alerts and databases have them too. RBAC's own have `verbs`.
	rbacKey = regexp.MustCompile(`(?i)rbac|role-?_?(ref|binding|rule)|cluster-?_?(role|admin)|^(verbs|apiGroups|resourceNames|nonResourceURLs)$`)
	// rbacValue is what names a role or its kind under any key.
	rbacValue = regexp.MustCompile(`^(cluster-admin|(Cluster)?RoleBinding|ClusterRole|Role|rbac\.authorization\.k8s\.io(/\w+)?)$`)
	// inertPath matches what grants nothing whatever lies above it, and Argo CD's own policy, which is read without its chart.
	inertPath = regexp.MustCompile(`(?i)rbac-?_?proxy|image|(^|/)(configs/(rbac|cm|params)|server/(rbacConfig|config))(/|$)`)
	// podSetting matches what sets up a pod, which a component with `rbac` in its name has like any other.
	podSetting = regexp.MustCompile(`(?i)/(resources/(limits|requests)|replica(s|Count)|tolerations|affinity|nodeSelector|topologySpreadConstraints|` +
		`\w*annotations|pod(Labels|DisruptionBudget|\w*Affinity\w*)|(extra)?(Env(Vars|From)?|Volumes|VolumeMounts)|\w*securityContext\w*|\w+Probe|priorityClassName|runtimeClassName|` +
		`\w*strategy|revisionHistoryLimit|hostNetwork|dns(Policy|Config)|log(Level|Format)|autoscaling|ports?|tag|digest)/`)
)

// ChangedRBAC compares two versions of some values, and returns the keys that lead to the first difference that looks like RBAC.
func ChangedRBAC(before, after any) (path []string, found bool) {
	return changedBelow(nil, before, after)
}

func changedBelow(path []string, before, after any) ([]string, bool) {
	if reflect.DeepEqual(before, after) || inertPath.MatchString(strings.Join(path, "/")) {
		return nil, false
	}
	before, after = expanded(before), expanded(after)
	was, wasMap := before.(map[string]any)
	is, isMap := after.(map[string]any)
	if (wasMap || before == nil) && (isMap || after == nil) && len(was)+len(is) > 0 {
		keys := slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is)))
		for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
			if below, found := changedBelow(append(slices.Clip(path), key), was[key], is[key]); found {
				return below, true
			}
		}
		return nil, false
	}
	differing := differingItems(before, after)
	return path, len(differing) > 0 && (namesRBAC(path) || slices.ContainsFunc(differing, showsRBAC))
}

// namesRBAC reports whether a key of a path speaks of RBAC, with no setting of a pod below it.
func namesRBAC(path []string) bool {
	for i, key := range slices.Backward(path) {
		if rbacKey.MatchString(key) {
			return !podSetting.MatchString(strings.ReplaceAll(strings.Join(path[i:], "/"), ".", "/") + "/") // `--set` joins keys with dots
		}
	}
	return false
}

// expanded reads a text of several lines as the YAML that it often is.
func expanded(value any) any {
	var parsed any
	if text, _ := value.(string); strings.Contains(text, "\n") && yaml.Unmarshal([]byte(text), &parsed) == nil {
		if _, isText := parsed.(string); !isText {
			return parsed
		}
	}
	return value
}

// differingItems returns what only one of two lists holds. Any other value counts as a list of itself.
func differingItems(before, after any) []any {
	items := func(value any) []any {
		if list, isList := value.([]any); isList || value == nil {
			return list
		}
		return []any{value}
	}
	only := func(own, other []any) []any {
		return slices.DeleteFunc(slices.Clone(own), func(item any) bool {
			return slices.ContainsFunc(other, func(twin any) bool { return reflect.DeepEqual(item, twin) })
		})
	}
	return append(only(items(before), items(after)), only(items(after), items(before))...)
}

func showsRBAC(value any) bool {
	switch v := expanded(value).(type) {
	case string:
		return rbacValue.MatchString(v) || (strings.Contains(v, "\n") && rbacText.MatchString(v))
	case []any:
		return slices.ContainsFunc(v, showsRBAC)
	case map[string]any:
		for key, item := range v {
			if !inertPath.MatchString(key) && (rbacKey.MatchString(key) || showsRBAC(item)) {
				return true
			}
		}
	}
	return false
}
