package schemas_test

import (
	"regexp"
	"testing"

	"github.com/rbacbot/rbacbot/internal/declaration/bounds"
)

const boundsSchema = "rbac-bounds.schema.json"

func TestBoundsSchemaHasTheKeysOfTheParser(t *testing.T) {
	checkParser[bounds.File](t, boundsSchema, map[string][]string{"apiVersion": {bounds.APIVersion}})
}

func TestBoundsSchemaAgreesWithTheParser(t *testing.T) {
	texts := map[string]bool{read(t, "../testdata/charts/shop/rbac-bounds.yaml"): true, "accounts: {}": false, "apiVersion: rbacbot/v2": false}
	for _, page := range []string{"guides", "reference"} {
		for _, example := range regexp.MustCompile("(?s)```yaml\n(apiVersion.*?)```").FindAllStringSubmatch(read(t, "../docs/"+page+"/bounds.md"), -1) {
			texts[example[1]] = true
		}
	}
	for body, valid := range map[string]bool{
		"accounts: {a: }": true,
		"accounts: {a: {cluster: [{can: read, resources: pods}]}}":                      true,
		"accounts: {a: {cluster: [{when: .Values.a, grants: [{role: view}]}]}}":         true,
		"others: {<rbac.subjects>: {ownNamespace: [{fromValues: rbac.rules}]}}":         true,
		"accounts: {a: {cluster: [{can: read}]}}":                                       false,
		"accounts: {a: {cluster: [{resources: [pods]}]}}":                               false,
		"accounts: {a: {cluster: [{can: read, role: view}]}}":                           false,
		"accounts: {a: {cluster: [{can: get, urls: [/a], names: [b]}]}}":                false,
		"accounts: {a: {cluster: [{can: get, urls: [/a], resources: [b]}]}}":            false,
		"accounts: {a: {cluster: [{when: .Values.a, grants: [{verbs: [get]}]}]}}":       false,
		"accounts: {a: {namespaces: {'*': [{role: view}]}}}":                            false,
		"others: {admins: {cluster: [{role: view}]}}":                                   false,
		"users: {view: [{can: read, resources: [a.example.com], optional: sometimes}]}": false,
		"noUserAccess: {a.example.com: ''}":                                             false,
	} {
		texts["apiVersion: "+bounds.APIVersion+"\n"+body] = valid
	}
	for text, valid := range texts {
		parsed := bounds.Parse("rbac-bounds.yaml", text, true)
		if err := validate(t, boundsSchema, text); (err == nil) != valid || parsed.Usable() != valid {
			t.Errorf("%s: want valid %t; the schema says %v, and the parser %v", text, valid, err, parsed.Problems)
		}
	}
}
