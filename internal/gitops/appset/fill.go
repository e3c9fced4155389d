package appset

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/redact"
	"github.com/rbacbot/rbacbot/internal/yamlfile/located"
)

// filler puts parameters into the texts of a template.
type filler struct {
	goTemplate bool
	options    []string
	library    *template.Template // holds the functions; nil until needed
	parsed     map[string]*template.Template
}

func newFiller(spec *located.Value) *filler {
	return &filler{goTemplate: spec.Get("goTemplate").IsTrue(), options: spec.Get("goTemplateOptions").Texts(), parsed: map[string]*template.Template{}}
}

var (
	action    = regexp.MustCompile(`(?s)\{\{(.*?)\}\}`)
	fieldPath = regexp.MustCompile(`(?:^|[^\w)\]$]|\$)((?:\.[a-zA-Z_]\w*)+)|index \$?((?:\.[a-zA-Z_]\w*)+|\.)((?: +"[^"]*")+)`)
	literal   = regexp.MustCompile(`"([^"]*)"`)
)

// uses returns the paths of the parameters that a text seems to read.
func (f *filler) uses(text string) [][]string {
	var paths [][]string
	for _, match := range action.FindAllStringSubmatch(text, -1) {
		if !f.goTemplate {
			paths = append(paths, []string{strings.TrimSpace(match[1])})
			continue
		}
		for _, use := range fieldPath.FindAllStringSubmatch(match[1], -1) {
			path := strings.FieldsFunc(use[1]+use[2], func(r rune) bool { return r == '.' })
			for _, key := range literal.FindAllStringSubmatch(use[3], -1) {
				path = append(path, key[1])
			}
			paths = append(paths, path)
		}
	}
	return paths
}

func (f *filler) fill(v *located.Value, p parameters) (filled *located.Value, fault *Fault) {
	var data map[string]any
	filled = v.Rewrite(func(text *located.Value) *located.Value {
		if fault != nil || !strings.Contains(text.Text(), "{{") {
			return text
		}
		if !f.goTemplate {
			return f.traced(text, replace(text.Text(), p), p)
		}
		if data == nil {
			data = p.Map()
		}
		output, err := f.execute(text.Text(), data)
		if err != nil {
			cause := redact.Failure(templatePrefix.ReplaceAllString(err.Error(), ""), false, data, []string{text.Text()})
			fault = &Fault{text.At, "its template fails: " + object.Quote(cause)}
		}
		return f.traced(text, output, p)
	})
	return filled, fault
}

var templatePrefix = regexp.MustCompile(`^template: :[\d:]+ (executing "" )?`)

func replace(text string, p parameters) string {
	return action.ReplaceAllStringFunc(text, func(tag string) string {
		if value := p.Get(strings.TrimSpace(tag[2 : len(tag)-2])); value != nil {
			return value.Text()
		}
		return tag
	})
}

// cause returns the last parameter that a text reads and that is written somewhere.
func (f *filler) cause(text string, p parameters) *located.Value {
	for _, path := range slices.Backward(f.uses(text)) {
		if value := p.Get(path...); value.Origin().File != "" {
			return value
		}
	}
	return nil
}

// traced gives a filled text its origins. A line of it comes from the line of the template
// or of a parameter that reads the same, or else from a line of the template that starts alike.
func (f *filler) traced(written *located.Value, text string, p parameters) *located.Value {
	filled := &located.Value{At: written.At, From: f.cause(written.Text(), p).Origin(), Scalar: text}
	if !strings.Contains(text, "\n") {
		return filled
	}
	own, next := written.TextLines(), 0
	var brought []object.Line
	for _, path := range f.uses(written.Text()) {
		if value := p.Get(path...); value.Origin().File != "" && (value.IsMap() || value.Items != nil) {
			brought = append(brought, value.Print((*located.Value).Origin)...)
		} else if value.Origin().File != "" {
			brought = append(brought, value.TextLines()...)
		}
	}
	bare := func(text string) string {
		return strings.ReplaceAll(strings.TrimLeft(strings.TrimSpace(text), "- "), `"`, "")
	}
	for line := range strings.Lines(text) {
		line = bare(line)
		same := func(l object.Line) bool { return bare(l.Text) == line }
		alike := func(l object.Line) bool {
			start, _, hasAction := strings.Cut(bare(l.Text), "{{")
			return same(l) || (hasAction && start != "" && strings.HasPrefix(line, strings.TrimSpace(start)))
		}
		at := filled.Origin()
		if i := slices.IndexFunc(own[next:], alike); i >= 0 {
			next += i + 1
			at = cmp.Or(f.cause(own[next-1].Text, p).Origin(), own[next-1].Origin)
		} else if i := slices.IndexFunc(brought, same); i >= 0 {
			at = brought[i].Origin
			brought = slices.Delete(brought, i, i+1)
		} else if i := slices.IndexFunc(own, alike); i >= 0 {
			at = own[i].Origin
		}
		filled.Lines = append(filled.Lines, at)
	}
	return filled
}

// withPlaceholders adds one for each parameter that a template reads and that an unknown generator may bring.
func (f *filler) withPlaceholders(p parameters, v *located.Value) parameters {
	if p.unknown == nil {
		return p
	}
	var paths [][]string
	v.Rewrite(func(text *located.Value) *located.Value {
		paths = append(paths, f.uses(text.Text())...)
		return text
	})
	slices.SortStableFunc(paths, func(a, b []string) int { return len(b) - len(a) })
	unknown := *p.unknown
	for _, path := range paths {
		if len(path) == 0 || p.Get(path...) != nil || !mayBring(unknown.Generator, path) {
			continue
		}
		placeholder := object.Placeholder + "-" + strings.ReplaceAll(normalize(strings.Join(path, "-")), ".", "-")
		unknown.Placeholders = append(slices.Clip(unknown.Placeholders), placeholder)
		p.Value = p.With(located.New(f.standIn(path, placeholder), object.Origin{}), path...)
	}
	slices.SortFunc(unknown.Placeholders, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	p.unknown = &unknown
	return p
}

// standIn gives a placeholder the shape of the parameter, where that is known to be no text.
func (f *filler) standIn(path []string, placeholder string) any {
	switch last := path[len(path)-1]; {
	case f.goTemplate && last == "segments":
		return slices.Repeat([]any{placeholder}, 8)
	case f.goTemplate && path[0] == "metadata" && (last == "labels" || last == "annotations"):
		return map[string]any{}
	}
	return placeholder
}

var clusterParameter = regexp.MustCompile(`^(name|nameNormalized|server|project|metadata)(\.|$)`)

// mayBring keeps a placeholder from hiding a default, or a Helm template in the values, where the generator's parameters are known by name.
func mayBring(generator string, path []string) bool {
	return generator != "clusters" || clusterParameter.MatchString(path[0])
}

// Glob turns each placeholder of a text into a star.
func (u *Unknown) Glob(text string) string {
	if u != nil {
		for _, placeholder := range u.Placeholders {
			text = strings.ReplaceAll(text, placeholder, "*")
		}
	}
	return text
}
