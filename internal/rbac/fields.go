package rbac

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// form is the type of a field: a list of items, a mapping of fields or of items, or else a string.
type form struct {
	list    bool
	item    *form
	fields  map[string]*form
	ignored bool // any type will do
}

var (
	text    = &form{}
	texts   = &form{list: true, item: text}
	ignored = &form{ignored: true}

	objectForm = &form{fields: map[string]*form{
		"apiVersion": ignored, "kind": ignored, "secrets": ignored, "imagePullSecrets": ignored, "automountServiceAccountToken": ignored,
		"metadata": {fields: map[string]*form{
			"name": text, "namespace": text, "labels": {item: text}, "annotations": {item: text},
			"generateName": ignored, "finalizers": ignored, "ownerReferences": ignored, "managedFields": ignored, "selfLink": ignored, "uid": ignored,
			"resourceVersion": ignored, "generation": ignored, "creationTimestamp": ignored, "deletionTimestamp": ignored, "deletionGracePeriodSeconds": ignored,
		}},
		"rules": {list: true, item: &form{fields: map[string]*form{
			"apiGroups": texts, "resources": texts, "resourceNames": texts, "nonResourceURLs": texts, "verbs": texts,
		}}},
		"roleRef":  {fields: map[string]*form{"apiGroup": text, "kind": text, "name": text}},
		"subjects": {list: true, item: &form{fields: map[string]*form{"apiGroup": text, "kind": text, "name": text, "namespace": text}}},
		"aggregationRule": {fields: map[string]*form{
			"clusterRoleSelectors": {list: true, item: &form{fields: map[string]*form{"matchLabels": {item: text}, "matchExpressions": ignored}}},
		}},
	}}

	// keysOf lists what each kind has of objectForm, besides its type and metadata.
	keysOf = map[string][]string{
		object.Role: {"rules"}, object.ClusterRole: {"rules", "aggregationRule"},
		object.RoleBinding: {"roleRef", "subjects"}, object.ClusterRoleBinding: {"roleRef", "subjects"},
		object.ServiceAccount: {"secrets", "imagePullSecrets", "automountServiceAccountToken"},
	}
)

func formOf(kind string) *form {
	own := &form{fields: map[string]*form{"sops": ignored}} // decryption takes that key away
	for _, key := range append([]string{"apiVersion", "kind", "metadata"}, keysOf[kind]...) {
		own.fields[key] = objectForm.fields[key]
	}
	return own
}

// fieldWalk compares an object's fields with their forms.
type fieldWalk struct {
	wrong   []Refusal
	dropped []DroppedField
}

// DroppedField is a key that the API server does not know, and drops.
type DroppedField struct {
	Path    yamlfile.Path
	Key     string
	Nearest string // the known key that it resembles, if any
}

func walkFields(o *object.Object, f *form) *fieldWalk {
	w := &fieldWalk{}
	var value any
	if json.Unmarshal(o.JSON, &value) == nil {
		w.walk(nil, value, f)
	}
	return w
}

// wrongTypes explains why a malformed object does not decode.
func (v *validator) wrongTypes() []Refusal {
	if wrong := walkFields(v.o, objectForm).wrong; len(wrong) > 0 {
		return wrong
	}
	return []Refusal{{Reason: "it does not decode: " + object.Quote(v.o.Malformed) + ". Correct that field's type"}}
}

func (w *fieldWalk) walk(at yamlfile.Path, value any, f *form) {
	list, isList := value.([]any)
	mapping, isMapping := value.(map[string]any)
	_, isString := value.(string)
	switch {
	case value == nil || f.ignored || (f == text && isString):
	case f.list && isList:
		for i, item := range list {
			w.walk(at.To(i), item, f.item)
		}
	case f != text && !f.list && isMapping:
		for _, key := range slices.Sorted(maps.Keys(mapping)) {
			w.field(at.To(key), key, mapping[key], f)
		}
	default:
		w.wrong = append(w.wrong, wrongType(at, value, f, isList || isMapping))
	}
}

func (w *fieldWalk) field(at yamlfile.Path, key string, value any, parent *form) {
	switch {
	case parent.item != nil:
		w.walk(at, value, parent.item)
	case parent.fields[key] != nil:
		w.walk(at, value, parent.fields[key])
	case !strings.HasPrefix(key, "$"): // else a directive of a patch
		w.dropped = append(w.dropped, DroppedField{at, key, yamlfile.Nearest(key, slices.Sorted(maps.Keys(parent.fields)))})
	}
}

func wrongType(at yamlfile.Path, value any, f *form, isCollection bool) Refusal {
	r := Refusal{Path: at}
	if !isCollection {
		r.Value = fmt.Sprint(value)
	}
	switch name := object.Quote(at.String()); {
	case f.list:
		r.Reason = name + " is not a list. Write its items with dashes or in brackets"
	case f != text:
		r.Reason = name + " is not a mapping. Check its indentation"
	case isCollection:
		r.Reason = name + " is not a string. Check its indentation and quotes"
	default:
		r.Reason, r.Instead = name+" is a number or a boolean, and must be a string. Put it in quotes", &r.Value
	}
	return r
}
