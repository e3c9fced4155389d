package object

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
)

var yamlProblem = regexp.MustCompile(`yaml: (?:line (\d+): )?(.*)`)

// SyntaxProblem takes an error of a YAML parser apart. For any other error it returns line 1, the whole text and false.
func SyntaxProblem(err error) (line int, cause string, ofParser bool) {
	match := yamlProblem.FindStringSubmatch(err.Error())
	if match == nil {
		return 1, err.Error(), false
	}
	line, _ = strconv.Atoi(match[1]) // it may name none
	return max(line, 1), match[2], true
}

// jsonEscape matches an escaped backslash, and the escapes of JSON that YAML lacks.
var jsonEscape = regexp.MustCompile(`\\(\\|/|u[dD][89a-fA-F]\w\w)`)

// asYAML spells a JSON document so that a YAML parser can tell its lines.
func asYAML(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	return jsonEscape.ReplaceAllFunc(bytes.ReplaceAll(text, []byte("\t"), []byte(" ")), func(escape []byte) []byte {
		switch escape[1] {
		case '/':
			return escape[1:]
		case 'u':
			return []byte(`\ufffd`)
		}
		return escape
	})
}
