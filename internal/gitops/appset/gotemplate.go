package appset

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/object"
)

func (f *filler) execute(text string, data map[string]any) (string, error) {
	if f.library == nil {
		for _, option := range f.options {
			if !slices.Contains([]string{"missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"}, option) {
				return "", errors.New(option + " is no option of Go templates")
			}
		}
		f.library = template.New("").Funcs(functions())
	}
	if f.parsed[text] == nil {
		own, err := f.library.Clone()
		if err == nil {
			own, err = own.Option(f.options...).Parse(text)
		}
		if err != nil {
			return "", err
		}
		f.parsed[text] = own
	}
	var output strings.Builder
	err := f.parsed[text].Execute(&output, data)
	return output.String(), err
}

// functions are the controller's. They reach neither the environment nor the network.
func functions() template.FuncMap {
	all := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(all, name)
	}
	// Both sides of a change must get the same text.
	for _, name := range []string{"randAlpha", "randAlphaNum", "randAscii", "randNumeric", "uuidv4"} {
		all[name] = func(...int) string { return object.Placeholder }
	}
	all["normalize"], all["slugify"] = normalize, slugify
	all["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	all["fromYaml"], all["fromYamlArray"] = fromYAML[map[string]any], fromYAML[[]any]
	return all
}

func fromYAML[T any](text string) (value T, err error) {
	err = yaml.Unmarshal([]byte(text), &value)
	return value, err
}

var notInSlug = regexp.MustCompile(`[^a-z0-9_]+`)

// slugify takes a length and whether to cut between words, both optional, before the text.
func slugify(arguments ...any) string {
	length, atWords, text := 50, true, ""
	for _, argument := range arguments {
		switch argument := argument.(type) {
		case int:
			length = max(argument, 0)
		case bool:
			atWords = argument
		default:
			text = fmt.Sprint(argument)
		}
	}
	text = strings.Trim(notInSlug.ReplaceAllString(strings.ReplaceAll(strings.ToLower(text), "_", "-"), "-"), "-")
	if len(text) <= length {
		return text
	}
	if end := strings.LastIndex(text[:length+1], "-"); atWords && end > 0 {
		length = end
	}
	return strings.Trim(text[:length], "-")
}
