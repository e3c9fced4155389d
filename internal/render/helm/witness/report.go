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
	show := func(w *report.Witness) []report.Condition {
		if w.Variant == nil {
			return nil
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
			known[key] = report.Witness{Values: v.Values(), Text: v.Describe(), Conditions: conditionsOf(v)}
		}
		if w.Values, w.Variant = known[key].Values, nil; v.Name == "" && v.Deployment == nil {
			w.Text = known[key].Text
			return known[key].Conditions
		}
		return nil
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		told := f.Witness.Text
		if show(&f.Witness); told != f.Witness.Text {
			f.Message = strings.ReplaceAll(f.Message, told, f.Witness.Text)
		}
	}
	for w := range r.ChangeWitnesses() {
		w.Conditions = show(w)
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

// conditionsOf words each departure of a variant. A list or a map that we made up says little, so it is only named.
func conditionsOf(v object.Variant) (conditions []report.Condition) {
	for i, text := range v.Departures() {
		c := report.Condition{Text: text}
		if i < len(v.Settings) {
			s := v.Settings[i]
			_, isList := s.Value.([]any)
			madeUpKey := slices.Index(s.Path, object.Placeholder)
			if madeUpKey > 0 {
				s.Path = s.Path[:madeUpKey]
			}
			if c.Option, c.Path = s.Name(), s.Path; s.Note == "" && (madeUpKey > 0 || isList && strings.Contains(s.JSON(), object.Placeholder)) {
				c.Text = object.Quote(c.Option) + " has an entry"
			}
		}
		if !slices.ContainsFunc(conditions, func(known report.Condition) bool { return known.Text == c.Text }) {
			conditions = append(conditions, c)
		}
	}
	return conditions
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
