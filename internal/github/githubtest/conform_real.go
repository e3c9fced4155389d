//go:build real

package githubtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator"
)

// describedPaths are the parts of GitHub's description that the server plays. Loading only these keeps it quick.
var describedPaths = []string{
	"/repos/{owner}/{repo}/compare/{basehead}",
	"/repos/{owner}/{repo}/pulls/{pull_number}",
	"/repos/{owner}/{repo}/pulls/{pull_number}/files",
	"/repos/{owner}/{repo}/pulls/{pull_number}/comments",
	"/repos/{owner}/{repo}/pulls/{pull_number}/reviews",
	"/repos/{owner}/{repo}/issues/comments/{comment_id}",
	"/repos/{owner}/{repo}/issues/{issue_number}/comments",
	"/repos/{owner}/{repo}/pulls/comments/{comment_id}",
	"/user",
	"/repos/{owner}/{repo}/check-runs",
	"/repos/{owner}/{repo}/pulls",
	"/repos/{owner}/{repo}/collaborators/{username}/permission",
	"/repos/{owner}/{repo}/commits/{ref}/check-runs",
	"/repos/{owner}/{repo}/commits/{ref}/statuses",
	"/repos/{owner}/{repo}/statuses/{sha}",
	"/repos/{owner}/{repo}/git/blobs",
	"/repos/{owner}/{repo}/git/trees",
	"/repos/{owner}/{repo}/git/commits",
	"/repos/{owner}/{repo}/git/ref/{ref}",
	"/repos/{owner}/{repo}/git/refs/{ref}",
}

var (
	parameter = regexp.MustCompile(`\{(\w+)\}`)
	reference = regexp.MustCompile(`"#/components/(\w+)/([^"]+)"`)
)

// conform checks a request against GitHub's OpenAPI description or GraphQL schema, and a REST answer against the first.
func conform(r request, a answer) error {
	if r.URL.Path == "/api/graphql" {
		return conformGraphQL(r)
	}
	description, err := loadDescription()
	if err != nil {
		return err
	}
	for _, path := range describedPaths {
		pattern := regexp.MustCompile("^/api/v3" + parameter.ReplaceAllString(strings.Replace(path, "/{ref}", "/(?P<ref>.+)", 1), "(?P<$1>[^/]+)") + "$")
		match, item := pattern.FindStringSubmatch(r.URL.Path), description.Paths.Value(path)
		if match == nil || item.GetOperation(r.Method) == nil {
			continue
		}
		values := map[string]string{}
		for i, name := range pattern.SubexpNames() {
			values[name] = match[i]
		}
		return errors.Join(conformAnswer(item.GetOperation(r.Method), a), openapi3filter.ValidateRequest(r.Context(), &openapi3filter.RequestValidationInput{
			Request: r.Request, PathParams: values, Options: &openapi3filter.Options{SkipSettingDefaults: true},
			Route: &routers.Route{Spec: description, Path: path, PathItem: item, Method: r.Method, Operation: item.GetOperation(r.Method)},
		}))
	}
	return errors.New("no such operation")
}

// conformAnswer checks a success: its status, and the name and type of each field. The server leaves
// out most fields, and sends null where GitHub does and its description does not say so.
func conformAnswer(operation *openapi3.Operation, a answer) error {
	if a.status >= http.StatusMultipleChoices {
		return nil
	}
	response := operation.Responses.Status(a.status)
	if response == nil {
		return fmt.Errorf("the operation never answers %d", a.status)
	}
	if a.body == nil {
		return nil
	}
	var body any
	data, _ := json.Marshal(a.body)
	if err := json.Unmarshal(data, &body); err != nil {
		return err
	}
	return conformValue("the answer", response.Value.Content.Get("application/json").Schema.Value, body)
}

func conformValue(name string, schema *openapi3.Schema, value any) error {
	var faults []error
	for _, alternative := range slices.Concat(schema.OneOf, schema.AnyOf, schema.AllOf) {
		err := conformValue(name, alternative.Value, value)
		if faults = append(faults, err); err == nil {
			return nil
		}
	}
	if len(faults) > 0 {
		return errors.Join(faults...)
	}
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, field := range value {
			if schema.Properties[key] == nil {
				return fmt.Errorf("%s has no field %s", name, key)
			}
			faults = append(faults, conformValue(name+"."+key, schema.Properties[key].Value, field))
		}
	case []any:
		if schema.Items == nil {
			return fmt.Errorf("%s is no list", name)
		}
		for _, item := range value {
			faults = append(faults, conformValue(name+"[]", schema.Items.Value, item))
		}
	default:
		if err := schema.VisitJSON(value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return errors.Join(faults...)
}

func conformGraphQL(r request) error {
	schema, err := loadSchema()
	if err != nil {
		return err
	}
	var call struct {
		Query     string
		Variables map[string]any
	}
	if err := json.Unmarshal(r.body, &call); err != nil {
		return err
	}
	query, faults := gqlparser.LoadQueryWithRules(schema, call.Query, nil)
	if len(faults) > 0 {
		return faults
	}
	_, err = validator.VariableValues(schema, query.Operations[0], call.Variables)
	return err
}

func readOctokit(path string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(os.Getenv("RBACBOT_OCTOKIT"), path))
	if err != nil {
		return nil, fmt.Errorf("set RBACBOT_OCTOKIT to node_modules/@octokit: %w", err)
	}
	return data, nil
}

var loadSchema = sync.OnceValues(func() (*ast.Schema, error) {
	data, err := readOctokit("graphql-schema/schema.graphql")
	if err != nil {
		return nil, err
	}
	return gqlparser.LoadSchema(&ast.Source{Name: "schema.graphql", Input: string(data)})
})

type rawDescription struct {
	OpenAPI    string                                `json:"openapi"`
	Paths      map[string]json.RawMessage            `json:"paths"`
	Components map[string]map[string]json.RawMessage `json:"components"`
}

var loadDescription = sync.OnceValues(func() (*openapi3.T, error) {
	data, err := readOctokit("openapi/generated/api.github.com.json")
	if err != nil {
		return nil, err
	}
	var whole rawDescription
	if err := json.Unmarshal(data, &whole); err != nil {
		return nil, err
	}
	if data, err = json.Marshal(whole.pruned()); err != nil {
		return nil, err
	}
	description, err := openapi3.NewLoader().LoadFromData(data)
	if err != nil {
		return nil, err
	}
	for _, item := range description.Paths.Map() {
		for method, operation := range item.Operations() {
			if method != http.MethodGet && operation.RequestBody != nil {
				forbidUnknownFields(operation.RequestBody.Value.Content.Get("application/json").Schema.Value)
			}
		}
	}
	return description, nil
})

// pruned keeps the described paths and the components that they reach.
func (whole rawDescription) pruned() rawDescription {
	kept := rawDescription{OpenAPI: whole.OpenAPI, Paths: map[string]json.RawMessage{}, Components: map[string]map[string]json.RawMessage{}}
	var keepReferenced func(json.RawMessage)
	keepReferenced = func(part json.RawMessage) {
		for _, match := range reference.FindAllStringSubmatch(string(part), -1) {
			kind, name := match[1], match[2]
			if kept.Components[kind] == nil {
				kept.Components[kind] = map[string]json.RawMessage{}
			}
			if kept.Components[kind][name] == nil {
				kept.Components[kind][name] = whole.Components[kind][name]
				keepReferenced(whole.Components[kind][name])
			}
		}
	}
	for _, path := range describedPaths {
		kept.Paths[path] = whole.Paths[path]
		keepReferenced(whole.Paths[path])
	}
	return kept
}

// forbidUnknownFields makes a misspelt field an error, where GitHub would ignore it.
func forbidUnknownFields(schema *openapi3.Schema) {
	if schema.Items != nil {
		forbidUnknownFields(schema.Items.Value)
	}
	for _, property := range schema.Properties {
		schema.AdditionalProperties = openapi3.AdditionalProperties{Has: new(false)}
		forbidUnknownFields(property.Value)
	}
}
