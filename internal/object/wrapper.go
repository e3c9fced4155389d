package object

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

const templateKind = "Template"

// IsWrapper reports whether objects of that kind, like Lists, exist to hold others.
func IsWrapper(kind string) bool {
	return kind == templateKind || kind == SyncSet || kind == SelectorSyncSet || kind == "ManifestWork" || kind == "ConfigurationPolicy"
}

func (o *Object) isTemplate() bool {
	return o.Kind == templateKind && (o.APIVersion == "v1" || o.Group() == "template.openshift.io")
}

// Group returns the object's API group.
func (o *Object) Group() string {
	if group, _, grouped := strings.Cut(o.APIVersion, "/"); grouped {
		return group
	}
	return ""
}

// unwrapper takes objects out of Lists, OpenShift Templates and Hive sets.
type unwrapper struct {
	namespace  string // for the objects that name none
	set        *HiveSet
	parameters map[string]string // in place of a Template's defaults
}

// unwrap appends what an object stands for. A Hive set stands for itself too: it is applied like any other.
func (u unwrapper) unwrap(objects []*Object, o *Object, items []json.RawMessage) []*Object {
	var list *Object
	var at []step
	switch {
	case items != nil: // kubectl takes it for a list, whatever its kind
		list, at = o, []step{{key: "items"}}
	case o.isTemplate():
		at, o.unwrapper, items = []step{{key: "objects"}}, &u, processTemplate(o.JSON, u.parameters)
	case (o.Kind == SyncSet || o.Kind == SelectorSyncSet) && o.Group() == hiveGroup:
		u.set, items = newSet(o)
		at, o.Defines, u.namespace = []step{{key: "spec"}, {key: "resources"}}, u.set, "default"
		objects = append(objects, o)
	default:
		return append(append(objects, o), u.embedded(o)...)
	}
	o.wraps = true
	for i, item := range items {
		if inner, nested := decodeJSON(item, u.namespace, list); inner != nil {
			inner.Template, inner.Lines, inner.Set, inner.wrapper, inner.path = o.Template, o.Lines, u.set, o, slices.Concat(at, []step{{item: i}})
			objects = u.unwrap(objects, inner, nested)
		}
	}
	return objects
}

// outermostTemplate returns the OpenShift Template that holds the object, or nil.
func (o *Object) outermostTemplate() (template *Object) {
	for w := o.wrapper; w != nil; w = w.wrapper {
		if w.unwrapper != nil {
			template = w
		}
	}
	return template
}

// Parameters gives OpenShift Templates other values than their defaults.
type Parameters struct {
	Values map[string]string

	processed map[*Object][]*Object // by Template, so that the variants that share one share its objects
}

// Apply returns the objects with those of Templates processed anew.
func (p *Parameters) Apply(objects []*Object) []*Object {
	if len(p.Values) == 0 {
		return objects
	}
	if p.processed == nil {
		p.processed = map[*Object][]*Object{}
	}
	var applied []*Object
	var last *Object
	for _, o := range objects {
		switch template := o.outermostTemplate(); template {
		case nil:
			applied = append(applied, o)
		case last:
		default:
			if last = template; p.processed[template] == nil {
				again, u := *template, *template.unwrapper
				u.parameters = p.Values
				p.processed[template] = u.unwrap(nil, &again, nil)
			}
			applied = append(applied, p.processed[template]...)
		}
	}
	return applied
}

// parameterUse matches, in JSON, a string that is one `${{NAME}}`, or a `${NAME}` within one.
var parameterUse = regexp.MustCompile(`"\$\{\{\w+\}\}"|\$\{\w+\}`)

// processTemplate returns a Template's objects as `oc process` does, but leaves a parameter that has no value as written.
func processTemplate(data []byte, given map[string]string) []json.RawMessage {
	var template struct {
		Objects    []json.RawMessage `json:"objects"`
		Parameters []struct {
			Name  string          `json:"name"`
			Value json.RawMessage `json:"value"`
		} `json:"parameters"`
	}
	_ = kjson.Unmarshal(data, &template) // what has the wrong shape holds nothing
	values := map[string]string{}
	for _, p := range template.Parameters {
		var text string
		if json.Unmarshal(p.Value, &text) != nil {
			text = string(p.Value) // an unquoted number or flag
		}
		values[p.Name] = cmp.Or(given[p.Name], text)
	}
	for i, item := range template.Objects {
		template.Objects[i] = parameterUse.ReplaceAllFunc(withoutLiteralNamespace(item), func(use []byte) []byte {
			value, whole := values[strings.Trim(string(use), `"${}`)], use[0] == '"'
			quoted, _ := json.Marshal(value) // a string always encodes
			switch {
			case value == "":
				return use
			case !whole:
				return quoted[1 : len(quoted)-1]
			case json.Valid([]byte(value)):
				return []byte(value)
			}
			return quoted
		})
	}
	return template.Objects
}

// withoutLiteralNamespace drops the namespace of a Template's own object, unless a parameter has a part in it.
func withoutLiteralNamespace(item json.RawMessage) json.RawMessage {
	var fields, metadata map[string]json.RawMessage
	if json.Unmarshal(item, &fields) != nil || json.Unmarshal(fields["metadata"], &metadata) != nil ||
		metadata["namespace"] == nil || parameterUse.Match(metadata["namespace"]) {
		return item
	}
	delete(metadata, "namespace")
	fields["metadata"], _ = json.Marshal(metadata) // both were JSON a moment ago
	item, _ = json.Marshal(fields)
	return item
}
