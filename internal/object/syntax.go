package object

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/lazy"
)

var yamlProblem = lazy.Regexp(`yaml: (?:line (\d+): )?(.*)`)

// SyntaxProblem takes an error of a YAML parser apart. For any other error it returns line 1, the whole text and false.
func SyntaxProblem(err error) (line int, cause string, ofParser bool) {
	match := yamlProblem().FindStringSubmatch(err.Error())
	if match == nil {
		return 1, err.Error(), false
	}
	line, _ = strconv.Atoi(match[1]) // it may name none
	return max(line, 1), match[2], true
}

// UnseenSeparator starts a new document for YAML, but not for Helm, kustomize and kubectl, which split a file only after an LF.
const UnseenSeparator = "\r---"

// droppedDocument returns an error if the lines hold a second document, which those would drop without a word.
func droppedDocument(lines []Line) error {
	at := slices.IndexFunc(lines, func(line Line) bool { return strings.Contains(line.Text, UnseenSeparator) })
	if at < 0 {
		return nil
	}
	decoder := yaml.NewDecoder(strings.NewReader(joinLines(lines)))
	for first := true; ; first = false {
		var content any
		if decoder.Decode(&content) != nil {
			return nil
		}
		if content != nil && !first {
			return fmt.Errorf("yaml: line %d: lines end in CR alone, so Helm and kubectl drop everything after the first document; save the file with LF or CRLF", at+1)
		}
	}
}
