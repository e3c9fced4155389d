package gitops

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile/located"
)

// chartValues reads the files that stand in for a chart's values.yaml.
func (f fluxRoot) chartValues(s *Source, o origin, spec *located.Value) {
	for _, written := range spec.Get("valuesFiles").List() {
		name := o.artifact.path(fromRoot(written.Text()))
		if spec.Get("ignoreMissingValuesFiles").IsTrue() && !o.files.files.Exists(name) {
			f.valuesFiles = append(f.valuesFiles, name)
		} else if f.require(o.files, s, name, written, true) {
			s.defaults = located.Merge(cmp.Or(s.defaults, located.New(map[string]any{}, written.At)), f.readValues(o.files, s, name))
		}
	}
}

// values gathers those of a HelmRelease, the weakest first.
func (f fluxRoot) values(s *Source) {
	noteSecret := func(ref, values *located.Value) {
		if ref.Get("kind").Text() == secret {
			for _, setting := range object.Flatten(values.Map()) {
				s.Secret = append(s.Secret, setting.Path)
			}
		}
	}
	for _, ref := range f.spec.Get("valuesFrom").List() {
		if ref.Get("targetPath").Text() != "" {
			continue
		}
		broken := s.broken
		values := s.parseValues(f.referredValues(ref))
		if s.broken != broken && ref.Get("kind").Text() == secret {
			s.broken = failureAt(ref.Origin(), "the values in the Secret "+object.Quote(ref.Get("name").Text())+" are not a valid YAML mapping")
		}
		s.values = located.Merge(s.values, values)
		noteSecret(ref, values)
	}
	if inline := f.spec.Get("values"); inline.IsSet() {
		s.values = located.Merge(s.values, s.checkValues(inline, nil))
	}
	for _, ref := range f.spec.Get("valuesFrom").List() {
		target := ref.Get("targetPath").Text()
		if target == "" {
			continue
		}
		if value := f.referredValues(ref); value != nil {
			text, parse := value.Text(), strvals.ParseInto
			if ref.Get("literal").IsTrue() {
				text, parse = setSyntax.ReplaceAllString(text, `\$0`), strvals.ParseIntoString
			} else if len(text) > 1 && strings.ContainsAny(text[:1], `"'`) && text[0] == text[len(text)-1] {
				text, parse = text[1:len(text)-1], strvals.ParseIntoString
			}
			noteSecret(ref, s.set(parse, target, text, value.Origin()))
		}
	}
}

var setSyntax = regexp.MustCompile(`[\\,\[\]{}]`)

// referredValues returns the text that an entry of valuesFrom names, or nil.
func (f fluxRoot) referredValues(ref *located.Value) *located.Value {
	data, id := f.data(ref, "values")
	key := cmp.Or(ref.Get("valuesKey").Text(), "values.yaml")
	if data != nil && data.Get(key) == nil && !ref.Get("optional").IsTrue() {
		f.approximate(ref.Origin(), "was rendered without the values of "+id.Describe()+", which has no key "+object.Quote(key))
	}
	return data.Get(key)
}

// data returns the entries of the ConfigMap or the Secret that a reference names. If they cannot be seen, it says so and returns nil.
func (f fluxRoot) data(ref *located.Value, what string) (*located.Value, object.ID) {
	found, id, exists := f.referent(cmp.Or(ref.Get("kind").Text(), configMap), ref, f.Root.Namespace)
	if !exists {
		if !ref.Get("optional").IsTrue() {
			f.approximate(ref.Origin(), "was rendered without the "+what+" of "+id.Describe()+", which is not in the repository")
		}
		return nil, id
	}
	resource := f.refs.resource(found.Object)
	data := &located.Value{At: resource.At, Fields: map[string]*located.Value{}}
	for _, field := range []string{"data", "stringData"} {
		for _, key := range resource.Get(field).Keys() {
			entry := resource.Get(field, key)
			if id.Kind == secret && field == "data" {
				decoded, _ := base64.StdEncoding.DecodeString(entry.Text()) // the API server would refuse the rest
				entry = located.New(string(decoded), entry.At)
			}
			data.Fields[key] = f.generatedFrom(entry, found.from)
		}
	}
	if strings.Contains(string(found.JSON)+data.JSON(), "ENC[AES256_GCM,") {
		f.approximate(ref.Origin(), "was rendered without the "+what+" of "+id.Describe()+", which is encrypted")
		return nil, id
	}
	return data, id
}

// generatedFrom gives an entry the lines of the file that a kustomization's generator read it from, if one did.
func (f fluxRoot) generatedFrom(entry *located.Value, from *Source) *located.Value {
	c := f.refs.contents(from)
	for _, name := range c.generatorFiles() {
		if data, _ := c.files.ReadFile(name); !sameButForVariables(string(data), entry.Text()) {
			continue
		}
		f.valuesFiles = append(f.valuesFiles, c.file(name))
		lines, _ := c.lines(name) // it was just read
		traced := located.New(entry.Text(), object.Origin{File: c.file(name), Line: 1})
		for _, line := range lines {
			traced.Lines = append(traced.Lines, line.Origin)
		}
		return traced
	}
	return entry
}

// generatorFiles lists what the generators of ConfigMaps and Secrets read.
func (c *contents) generatorFiles() []string {
	var names []string
	for _, k := range c.parts {
		for _, reference := range k.References {
			if strings.HasSuffix(reference.Field, "Generator") {
				names = append(names, reference.Path)
			}
		}
	}
	return names
}

// sameButForVariables reports whether a text can be the written one after substitution.
func sameButForVariables(written, text string) bool {
	if !strings.Contains(written, "${") {
		return written == text && text != ""
	}
	lines := strings.Split(text, "\n")
	for i, line := range strings.Split(written, "\n") {
		if start, _, _ := strings.Cut(line, "${"); i >= len(lines) || !strings.HasPrefix(lines[i], start) {
			return false
		}
	}
	return true
}
