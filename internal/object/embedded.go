package object

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// MustNotHave is the `complianceType` of an object that an Open Cluster Management policy forbids.
const MustNotHave = "mustnothave"

// Describes reports whether what lies under a key is a pattern, a test or an example, which nothing applies.
func Describes(key string) bool {
	return slices.Contains([]string{
		"match", "exclude", "pattern", "anyPattern", "preconditions", "validate", "assert", "asserts", "error", "check",
		"example", "examples", "alm-examples", "description", "openAPIV3Schema", "kubectl.kubernetes.io/last-applied-configuration",
	}, key)
}

// feeds reports whether what lies under a key is input to a chart or a patch, and so no object yet.
func feeds(key string) bool {
	return strings.HasPrefix(key, "values") || strings.HasPrefix(key, "patch") || key == "mutate"
}

// step is a key of a mapping or, if that is empty, a position in a list.
type step struct {
	key  string
	item int
}

func (p Node) follow(path []step) Node {
	for _, s := range path {
		if s.key != "" {
			p = p.Field(s.key)
		} else {
			p = p.Item(s.item)
		}
	}
	return p
}

// embedded returns the complete roles and bindings in a resource's spec, which its controller creates.
func (u unwrapper) embedded(holder *Object) []*Object {
	var fields struct {
		Spec any `json:"spec"`
	}
	if holder.Group() == "" || holder.Group() == "chainsaw.kyverno.io" || holder.IsRBAC() ||
		!bytes.Contains(holder.JSON, []byte(`"apiVersion":"rbac.authorization.k8s.io/`)) || kjson.Unmarshal(holder.JSON, &fields) != nil {
		return nil
	}
	var found []*Object
	var walk func(value any, path []step, remediation string)
	walk = func(value any, path []step, remediation string) {
		switch value := value.(type) {
		case []any:
			for i, item := range value {
				walk(item, append(path, step{item: i}), remediation)
			}
		case map[string]any:
			text := func(key string) string { s, _ := value[key].(string); return strings.ToLower(s) }
			// A policy's action overrides those of its parts.
			if remediation = cmp.Or(remediation, text("remediationAction")); strings.HasPrefix(remediation, "inform") ||
				text("complianceType") == MustNotHave || value["disabled"] == true {
				return
			}
			if strings.HasPrefix(text("apiVersion"), "rbac.authorization.k8s.io/") {
				data, _ := json.Marshal(value) // it was JSON a moment ago
				if o, _ := decodeJSON(data, u.namespace, nil); o != nil && o.isComplete() {
					o.Template, o.Lines, o.Set, o.Holder, o.wrapper, o.path = holder.Template, holder.Lines, u.set, holder, holder, slices.Clone(path)
					found = append(found, o)
				}
				return
			}
			for _, key := range slices.Sorted(maps.Keys(value)) {
				if !Describes(key) && !feeds(key) {
					walk(value[key], append(path, step{key: key}), remediation)
				}
			}
		}
	}
	walk(fields.Spec, []step{{key: "spec"}}, "")
	return found
}

// isComplete tells a role or a binding from a reference to one, and from a draft that a controller fills in.
func (o *Object) isComplete() bool {
	return o.Name != "" && o.Malformed == "" &&
		((o.IsRole() && (len(o.Rules) > 0 || o.AggregationRule != nil)) || (o.IsBinding() && o.RoleRef.Name != "" && len(o.Subjects) > 0))
}
