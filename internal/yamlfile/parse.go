// Package yamlfile reads a YAML file that a person wrote: strictly, keeping the
// line of every value, and with errors in plain words.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/object"
)

// File is one parsed YAML document.
type File struct {
	Root *yaml.Node // the document's content; nil if it is empty or null

	lines []string
	next  map[*yaml.Node]int // the line on which whatever follows a node starts
}

// Error is a fault of the file.
type Error struct {
	Line    int
	Message string // the cause, and what to do
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// aliasAllowance is how many bytes aliases may add to a file.
const aliasAllowance = 1 << 20

// Parse reads a file of at most one document. Empty documents do not count.
func Parse(data []byte) (*File, *Error) {
	documents, err := parseDocuments(data)
	if err != nil {
		return nil, syntaxError(data, err)
	}
	f := &File{lines: strings.Split(string(data), "\n"), next: map[*yaml.Node]int{}}
	if len(documents) == 0 {
		return f, nil
	}
	if len(documents) > 1 {
		return nil, &Error{documents[1].Line, "a second YAML document starts here; merge it into the first"}
	}
	f.Root = documents[0].Content[0]
	budget := aliasAllowance + 2*len(data)
	if alias := f.measure(f.Root, len(f.lines)+1, map[*yaml.Node]int{}, &budget); alias != nil {
		return nil, &Error{alias.Line, "the aliases up to here expand to too much text, or to themselves; write the values out"}
	}
	return f, nil
}

func parseDocuments(data []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		document := &yaml.Node{}
		switch err := decoder.Decode(document); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, err
		case len(document.Content) > 0 && !isNull(document.Content[0]):
			documents = append(documents, document)
		}
	}
}

var libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// syntaxError locates a fault as the end of the shortest run of lines that has it.
// The library names the line where the enclosing block starts, or none.
func syntaxError(data []byte, fault error) *Error {
	var ends []int
	end := 0
	for line := range bytes.Lines(data) {
		end += len(line)
		ends = append(ends, end)
	}
	line := 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, err := parseDocuments(data[:ends[i]])
		return err != nil && err.Error() == fault.Error()
	})
	cause := object.Printable(libraryPrefix.ReplaceAllString(fault.Error(), ""))
	remedy := "check the indentation, quotes and brackets here"
	switch {
	case strings.Contains(cause, "anchor"), strings.Contains(cause, "alphabetic or numeric"):
		remedy = "quote a value that starts with `*` or `&`"
	case strings.Contains(cause, "UTF-"), strings.Contains(cause, "control characters"):
		remedy = "save the file as UTF-8 text"
	case strings.Contains(cause, "cannot start any token"), strings.Contains(cause, "tab character"):
		remedy = "indent with spaces, and quote a value that starts with a symbol"
	}
	return &Error{line, "not valid YAML: " + cause + "; " + remedy}
}

// measure records what follows each node, and charges its expanded size to the
// budget. It returns the alias that overdraws the budget or lies in its own anchor.
func (f *File) measure(n *yaml.Node, next int, sizes map[*yaml.Node]int, budget *int) *yaml.Node {
	f.next[n] = next
	if n.Kind == yaml.AliasNode {
		size, complete := sizes[n.Alias]
		if *budget -= size; !complete || *budget < 0 {
			return n
		}
		return nil
	}
	before := *budget
	*budget -= 1 + len(n.Value)
	for i, child := range n.Content {
		after := next
		if i+1 < len(n.Content) {
			after = n.Content[i+1].Line
		}
		if alias := f.measure(child, after, sizes, budget); alias != nil {
			return alias
		}
	}
	if n.Anchor != "" {
		sizes[n] = before - *budget
	}
	return nil
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }
