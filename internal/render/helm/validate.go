package helm

import (
	"bytes"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/rbacbot/rbacbot/internal/object"
)

// SchemaAccepts reports whether the chart's values.schema.json and `kubeVersion` let Helm render a variant.
// A schema that refers to another document accepts everything: nothing is ever fetched.
func (c *Chart) SchemaAccepts(v object.Variant) bool {
	if v.KubeVersion != "" && !allowsKube(c.root.chart.Metadata.KubeVersion, v.KubeVersion) {
		return false
	}
	text := c.root.chart.Schema
	if len(text) == 0 {
		return true
	}
	validator, _ := remember(c.session.validators, &text[0], func() (*jsonschema.Schema, error) { return compileSchema(text), nil })
	_, values := c.read(v)
	return validator == nil || validator.Validate(values) == nil
}

func compileSchema(text []byte) *jsonschema.Schema {
	const name = "urn:values"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // knows no scheme, not even file:
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil || compiler.AddResource(name, document) != nil {
		return nil
	}
	validator, err := compiler.Compile(name)
	if err != nil {
		return nil
	}
	return validator
}
