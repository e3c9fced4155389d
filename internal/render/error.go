package render

import (
	"strconv"
	"strings"

	"github.com/rbacbot/rbacbot/internal/gotmpl"
	"github.com/rbacbot/rbacbot/internal/lazy"
	"github.com/rbacbot/rbacbot/internal/object"
)

// Error is a fault in one of a unit's files that keeps the whole unit from loading.
type Error = gotmpl.Error

func fileError(file, message string) *Error {
	return &Error{At: object.Origin{File: file, Line: 1}, Message: message}
}

var yamlProblem = lazy.Regexp(`yaml: (?:line (\d+): )?(.*)`)

// yamlError takes the line and the cause from a YAML or JSON library's message.
func yamlError(file string, err error) *Error {
	if _, cause, wrongType := strings.Cut(err.Error(), "cannot unmarshal "); wrongType {
		found, _, _ := strings.Cut(cause, " ")
		return fileError(file, "it has a value of the wrong type ("+found+")")
	}
	match := yamlProblem().FindStringSubmatch(err.Error())
	if match == nil {
		return fileError(file, err.Error())
	}
	line, _ := strconv.Atoi(match[1])
	return &Error{At: object.Origin{File: file, Line: max(line, 1)}, Message: "it is not valid YAML: " + match[2]}
}
