package static

import (
	"bytes"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
)

const schemaKey = "openAPIV3Schema:"

// withoutSchemas empties those of a CustomResourceDefinition. They say nothing about
// access, and are most of an operator's text and of the time that it takes to build.
func withoutSchemas(document []object.Line) []object.Line {
	if !slices.ContainsFunc(document, func(line object.Line) bool { return line.Text == "kind: CustomResourceDefinition" }) {
		return document
	}
	var kept []object.Line
	depth := -1 // of the schema's key, while inside it
	for _, line := range document {
		content := strings.TrimLeft(line.Text, " ")
		indent := len(line.Text) - len(content)
		if depth >= 0 && (indent > depth || content == "" || content[0] == '#') {
			continue
		}
		if depth = -1; content == schemaKey {
			depth, line.Text = indent, line.Text+" {}"
		}
		kept = append(kept, line)
	}
	return kept
}

// leanDocuments splits a file into documents without schemas.
func leanDocuments(name string, data []byte) [][]object.Line {
	documents := unit.Documents(name, data)
	for i, document := range documents {
		documents[i] = withoutSchemas(document)
	}
	return documents
}

// leanFile returns a file without schemas, and whether it may have had any.
func leanFile(data []byte) ([]byte, bool) {
	if !bytes.Contains(data, []byte(schemaKey)) {
		return data, false
	}
	var texts []string
	for _, document := range leanDocuments("", data) {
		texts = append(texts, textOf(document))
	}
	return []byte(strings.Join(texts, "---\n")), true
}
