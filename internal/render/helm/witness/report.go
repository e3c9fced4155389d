package witness

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/redact"
	"github.com/rbacbot/rbacbot/internal/report"
)

// Show gives each witness of a report, and of holdings, the settings that screen returns for its variant.
// It returns the variants.
func Show(r *report.Report, holdings []report.Holding, screen func(object.Variant) []object.Setting) (variants []object.Variant) {
	known := map[string]report.Witness{}
	show := func(w *report.Witness) {
		if w.Variant == nil {
			return
		}
		v := *w.Variant
		key := v.Name + "\x00" + v.Key()
		if _, seen := known[key]; !seen {
			variants = append(variants, v)
			v.Settings = eachLeaf(screen(v), func(l leaf) any {
				if text, isText := l.value.(string); isText {
					return redact.Addresses(text)
				}
				return l.value
			})
			known[key] = report.Witness{Values: v.Values(), Text: v.Describe()}
		}
		if w.Values, w.Variant = known[key].Values, nil; v.Name == "" && v.Deployment == nil {
			w.Text = known[key].Text
		}
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		told := f.Witness.Text
		if show(&f.Witness); told != f.Witness.Text {
			f.Message = strings.ReplaceAll(f.Message, told, f.Witness.Text)
		}
	}
	for i := range r.Changes {
		show(&r.Changes[i].Witness)
		for j := range r.Changes[i].Others {
			show(&r.Changes[i].Others[j].Witness)
		}
	}
	for i := range r.PolicyChanges {
		show(&r.PolicyChanges[i].Witness)
	}
	for i := range r.PolicyInstances {
		show(&r.PolicyInstances[i].Witness)
	}
	for i := range holdings {
		show(&holdings[i].Witness)
	}
	return variants
}

// Difference words a list by where it departs from its default, whose own content may be secret: "`databases[0].sync=true`".
func Difference(name string, list, byDefault []any) string {
	var parts []string
	var compare func(at string, value, old any)
	compare = func(at string, value, old any) {
		fields, _ := value.(map[string]any)
		oldFields, _ := old.(map[string]any)
		items, _ := value.([]any)
		oldItems, _ := old.([]any)
		switch text, isText := value.(string); {
		case reflect.DeepEqual(value, old):
		case len(fields) > 0 && len(oldFields) > 0:
			for _, key := range slices.Sorted(maps.Keys(fields)) {
				compare(at+"."+object.Setting{Path: []string{key}}.Name(), fields[key], oldFields[key])
			}
		case len(items) > 0 && len(items) == len(oldItems):
			for i := range items {
				compare(fmt.Sprintf("%s[%d]", at, i), items[i], oldItems[i])
			}
		case len(items) > 0 && len(oldItems) > 0:
			parts = append(parts, object.Quote(at)+" has "+object.Count(len(items), "item"))
		case isText && text != "":
			parts = append(parts, object.Quote(at+"="+text))
		default:
			parts = append(parts, object.Quote(at+"="+object.Setting{Value: value}.JSON()))
		}
	}
	compare(name, list, byDefault)
	return strings.Join(parts, " and ")
}
