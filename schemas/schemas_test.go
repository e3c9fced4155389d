package schemas_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/corpus"
	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/unit"
)

const (
	declarationSchema = "rbac.schema.json"
	configSchema      = "rbacbot.schema.json"
)

func compile(t *testing.T, name string) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(name)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// longForm follows references, and picks the spelling of that JSON type where there are several.
func longForm(s *jsonschema.Schema, jsonType string) *jsonschema.Schema {
	for s != nil && s.Ref != nil {
		s = s.Ref
	}
	if s == nil || (s.Types != nil && slices.Contains(s.Types.ToStrings(), jsonType)) {
		return s
	}
	for _, spelling := range s.AnyOf {
		if found := longForm(spelling, jsonType); found != nil {
			return found
		}
	}
	return nil
}

var jsonTypes = map[reflect.Kind]string{
	reflect.Struct: "object", reflect.Map: "object", reflect.Slice: "array", reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer",
}

// match holds a schema to the type that the parser fills, and collects its closed lists of words by path.
func match(t *testing.T, path string, s *jsonschema.Schema, parsed reflect.Type, words map[string][]string) {
	t.Helper()
	if strings.Count(path, ".grants") > 1 { // a type that holds itself
		return
	}
	if parsed.Kind() == reflect.Pointer {
		parsed = parsed.Elem()
	}
	if s = longForm(s, jsonTypes[parsed.Kind()]); s == nil {
		t.Errorf("%s: the parser takes %s, and the schema does not", path, parsed)
		return
	}
	if s.Enum != nil {
		words[path] = strings.Fields(strings.Trim(fmt.Sprint(s.Enum.Values), "[]"))
	}
	switch parsed.Kind() {
	case reflect.Slice:
		items, _ := s.Items.(*jsonschema.Schema)
		match(t, path+"[]", items, parsed.Elem(), words)
	case reflect.Map:
		values, open := s.AdditionalProperties.(*jsonschema.Schema)
		for key, property := range s.Properties {
			if words[path] = append(words[path], key); !open {
				values = property
			}
		}
		match(t, path+".*", values, parsed.Elem(), words)
	case reflect.Struct:
		unknown := maps.Clone(s.Properties)
		for field := range parsed.Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" {
				match(t, strings.TrimPrefix(path+"."+key, "."), s.Properties[key], field.Type, words)
				delete(unknown, key)
			}
		}
		if len(unknown) > 0 || s.AdditionalProperties != false {
			t.Errorf("%s: the schema takes keys that the parser refuses: %v", path, slices.Sorted(maps.Keys(unknown)))
		}
	}
}

func checkParser[T any](t *testing.T, schema string, want map[string][]string) {
	t.Helper()
	words := map[string][]string{}
	match(t, "", compile(t, schema), reflect.TypeFor[T](), words)
	sorted := cmp.Transformer("sorted", func(list []string) string { return fmt.Sprint(slices.Sorted(slices.Values(list))) })
	if diff := cmp.Diff(want, words, sorted); diff != "" {
		t.Errorf("%s lists other words than the parser:\n%s", schema, diff)
	}
}

func TestSchemasHaveTheKeysAndWordsOfTheParsers(t *testing.T) {
	want := map[string][]string{
		"apiVersion":               {module.APIVersion},
		"resources[].scope":        {string(declaration.Namespaced), string(declaration.Cluster)},
		"capabilities.*.level":     deckhouse.NamespaceLineage.Levels(),
		"access[].subjects[].kind": {"User", "Group", "ServiceAccount"},
	}
	for _, lineage := range []deckhouse.Lineage{deckhouse.NamespaceLineage, deckhouse.SystemLineage, deckhouse.LegacyLineage} {
		want["resources[]."+string(lineage)], want["resources[]."+string(lineage)+".*[]"] = lineage.Levels(), deckhouse.UserVerbs
	}
	checkParser[module.File](t, declarationSchema, want)

	var levels []string
	for _, level := range report.Levels {
		levels = append(levels, string(level))
	}
	checkParser[config.Config](t, configSchema, map[string][]string{
		"levels.*": levels, "gitops.coverage": config.CoverageModes, "protectedRoles.profile": config.Profiles,
	})
}

func validate(t *testing.T, schema, text string) error {
	t.Helper()
	var value any
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return compile(t, schema).Validate(value)
}

func read(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func validateDeclarations(t *testing.T, dir string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(dir, "*", declaration.FileName))
	if len(files) == 0 {
		t.Fatalf("%s has no declaration", dir)
	}
	for _, file := range files {
		if err := validate(t, declarationSchema, read(t, file)); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
}

func TestExamplesValidate(t *testing.T) {
	validateDeclarations(t, "../testdata/modules")
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(read(t, "../docs/reference/configuration.md"))
	if err := validate(t, configSchema, example[1]); err != nil {
		t.Error(err)
	}
}

func TestCorpusDeclarationsValidate(t *testing.T) {
	validateDeclarations(t, filepath.Join(corpus.Dir(t), "declared"))
}

func TestDeclarationSchemaAgreesWithTheParser(t *testing.T) {
	for body, valid := range map[string]bool{
		"resources:": true,
		"serviceAccounts: [{name: a, labels: {tier: 1}, bindClusterRoles: [view, {name: edit}]}]": true,
		"prometheusAccess: [{deployments: [a]}]":                                                  true,
		"prometheusAccess: {deployment: [a]}":                                                     false,
		"resources: [{resource: pods, namespace: {view: [get]}}]":                                 false,
		"resources: [{resource: pods, namespace: {viewer: ['*']}}]":                               false,
		"resources: [{resource: pods, legacy: {user: [get]}}]":                                    false,
		"resources: [{resource: Pods, noAccess: none}]":                                           false,
		"serviceAccounts: [{name: a, labels: {heritage: x}}]":                                     false,
		"serviceAccounts: [{name: a, path: /a}]":                                                  false,
		"serviceAccounts: [{name: a, bindClusterRoles: [a/b]}]":                                   false,
		"access: [{name: a, clusterRules: [{nonResourceURLs: [/a], verbs: [get]}]}]":              false,
	} {
		text := "apiVersion: " + module.APIVersion + "\n" + body
		parsed := module.Load(fstest.MapFS{declaration.FileName: {Data: []byte(text)}}, unit.Unit{Path: ".", Name: "m", Namespace: "d8-m"})
		if err := validate(t, declarationSchema, text); (err == nil) != valid || parsed.Usable() != valid {
			t.Errorf("%s: want valid %t; the schema says %v, and the parser %v", body, valid, err, parsed.Problems)
		}
	}
}

func TestConfigSchemaAgreesWithTheParser(t *testing.T) {
	for text, valid := range map[string]bool{
		"# nothing":                    true,
		"levels: {risk/wildcard: off}": true,
		"levels: {sync: warn}":         false,
		"ignore: [{rule: sync}]":       false,
		"units: [{release: web}]":      false,
		"gitops: {coverage: off}":      true,
		"gitops: {chartRepositories: [registry.example.com/org]}": false,
		"appliers: [{user: alice}]":                               false,
		"templateParameters: {REPLICAS: 3}":                       true,
		"limits: {memoryMB: -1}":                                  false,
	} {
		_, parserErr := config.Parse(config.FileName, []byte(text))
		if err := validate(t, configSchema, text); (err == nil) != valid || (parserErr == nil) != valid {
			t.Errorf("%s: want valid %t; the schema says %v, and the parser %v", text, valid, err, parserErr)
		}
	}
}
