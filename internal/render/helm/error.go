package helm

import (
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm/gotmpl"
)

// Error is a fault in one of a unit's files that keeps the whole unit from loading.
type Error = gotmpl.Error

func fileError(file, message string) *Error {
	return &Error{At: object.Origin{File: file, Line: 1}, Message: message}
}

// yamlError takes the line and the cause from a YAML or JSON library's message.
func yamlError(file string, err error) *Error {
	if _, cause, wrongType := strings.Cut(err.Error(), "cannot unmarshal "); wrongType {
		found, _, _ := strings.Cut(cause, " ")
		return fileError(file, "it has a value of the wrong type ("+found+")")
	}
	line, cause, ofParser := object.SyntaxProblem(err)
	if !ofParser {
		return fileError(file, cause)
	}
	return &Error{At: object.Origin{File: file, Line: line}, Message: "it is not valid YAML: " + cause}
}
