package source

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// Metadatum is a label or an annotation to set, or with a nil Value to remove.
type Metadatum struct {
	Map, Key string // Map is "labels" or "annotations"
	Value    *string
}

// labelsCallFor returns the call of the platform's helper, if that writes a label or would be the place to add it.
func (s *Set) labelsCallFor(o *object.Object, name, key string) (Action, bool) {
	call, called := s.LabelsCall(o)
	return call, called && name == "labels" && !s.IsVerbatim(o, o.Field("metadata", name, key))
}

// MetadataAt returns the lines that write a label or an annotation, or where it belongs.
func (s *Set) MetadataAt(o *object.Object, name, key string) object.Span {
	if call, called := s.labelsCallFor(o, name, key); called {
		return call.Span
	}
	place := o.Field("metadata", name, key)
	if place.Node == nil {
		return place.Origin().Span()
	}
	return place.Span()
}

// SetMetadata edits the YAML, or the call of the platform's helper for the labels that it writes.
func (s *Set) SetMetadata(o *object.Object, changes ...Metadatum) []object.Edit {
	call, _ := s.LabelsCall(o)
	text := call.Text
	edits := s.Edit(o, func(editor *yamledit.Editor) {
		for _, c := range changes {
			_, called := s.labelsCallFor(o, c.Map, c.Key)
			switch at := (yamlfile.Path{"metadata", c.Map, c.Key}); {
			case called:
				text = setInDict(text, c.Key, c.Value)
			case c.Value != nil:
				editor.Set(at, *c.Value)
			default:
				editor.Remove(at)
				editor.RemoveIfEmpty(at[:2])
			}
		}
	})
	if text != call.Text {
		written := strings.Join(s.File(call.File).Slice(call.Span), "\n")
		edits = append(edits, Replace(call.Span, strings.Replace(written, call.Text, text, 1)+"\n"))
	}
	return edits
}

const goString = `"(?:\\.|[^"\\])*"`

var (
	labelsArguments = regexp.MustCompile(`\(list\s+[.$\w]+(\s+\(dict((?:\s+` + goString + `)*)\s*\))?\s*\)`)
	dictPair        = regexp.MustCompile(`\s+(` + goString + `)\s+` + goString)
)

// setInDict sets a label, or with a nil value removes it, in `(list . (dict "key" "value"))`.
func setInDict(call, key string, value *string) string {
	m := labelsArguments.FindStringSubmatchIndex(call)
	if m == nil {
		return call
	}
	start, end, written := m[1]-1, m[1]-1, ""
	if m[2] >= 0 {
		start, end, written = m[2], m[3], call[m[4]:m[5]]
	}
	var before, after strings.Builder
	for _, pair := range dictPair.FindAllStringSubmatch(written, -1) {
		switch other, _ := strconv.Unquote(pair[1]); {
		case other == key && value != nil: // it keeps its place
			before.WriteString(after.String())
			after.Reset()
		case other == key:
		case other < key && after.Len() == 0:
			before.WriteString(pair[0])
		default:
			after.WriteString(pair[0])
		}
	}
	if value != nil {
		before.WriteString(" " + strconv.Quote(key) + " " + strconv.Quote(*value))
	}
	dict := before.String() + after.String()
	if dict != "" {
		dict = " (dict" + dict + ")"
	}
	return call[:start] + dict + call[end:]
}
