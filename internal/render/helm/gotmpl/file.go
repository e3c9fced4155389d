// Package gotmpl works on the text of a chart's templates: it parses them, tells
// which can yield an object, and prints them again with marks that tie every
// rendered line to its source. It never executes one.
package gotmpl

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/template/parse"

	"github.com/Masterminds/sprig/v3"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Source is a template file as a chart holds it.
type Source struct {
	Name   string // Helm's name for it: "chart/templates/role.yaml"
	Path   string // the repository file, or the archive that holds it; for a fetched file, its Name
	Packed bool   // its lines are not lines of the repository
	Text   string

	// Fetched is set for a file of a remote chart, which is also Packed: the line that asks for that chart.
	Fetched object.Origin
}

// File is a Source that is parsed at most once, when first needed.
type File struct {
	Source

	parsed    sync.Once
	templates map[string]*Template
	err       *Error
	newlines  func() []int
	defines   []string
}

// Template is the body of a file, or one `define` of it.
type Template struct {
	Name string
	File *File
	Root *parse.ListNode
}

// Error is a fault in a template's text.
type Error struct {
	At      object.Origin
	Message string
}

func (e *Error) Error() string { return e.At.String() + ": " + e.Message }

// NewFile wraps a source.
func NewFile(source Source) *File {
	return &File{Source: source, defines: definedNames(source.Text), newlines: sync.OnceValue(func() []int { return newlinesOf(source.Text) })}
}

func newlinesOf(text string) []int {
	offsets := make([]int, 0, strings.Count(text, "\n"))
	for i := range len(text) {
		if text[i] == '\n' {
			offsets = append(offsets, i)
		}
	}
	return offsets
}

var definition = regexp.MustCompile("^\\{\\{-?\\s*(?:define|block)\\s+(\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`)")

// definedNames scans for definitions, so that a library's unused files are never parsed.
func definedNames(text string) []string {
	var names []string
	for {
		i := strings.Index(text, "{{")
		if i < 0 {
			return names
		}
		text = text[i:]
		if word := strings.TrimLeft(text[2:], "- \t\r\n"); strings.HasPrefix(word, "define") || strings.HasPrefix(word, "block") {
			if match := definition.FindStringSubmatch(text); match != nil {
				name, _ := strconv.Unquote(match[1])
				names = append(names, name)
			}
		}
		text = text[1:]
	}
}

// functions has a key for each function that Helm's engine knows.
var functions = sync.OnceValue(func() map[string]any {
	known := sprig.GenericFuncMap()
	delete(known, "env")
	delete(known, "expandenv")
	for name := range strings.FieldsSeq(`and or not eq ne lt le gt ge len index slice call print printf println html js urlquery
		include tpl required lookup toToml fromToml toYaml toYamlPretty fromYaml fromYamlArray toJson fromJson fromJsonArray`) {
		known[name] = true
	}
	for name := range stricter {
		known[name] = true
	}
	for name := range durations {
		known[name] = true
	}
	return known
})

var parseError = regexp.MustCompile(`(?s)^:(\d+):(?:\d+:)? (.*)`)

// Parse returns the fault that keeps the file from parsing, if any. It may be called from any goroutine.
func (f *File) Parse() *Error {
	f.parsed.Do(f.parse)
	return f.err
}

func (f *File) parse() {
	trees, err := parse.Parse(f.Name, f.Text, "", "", functions())
	if err != nil {
		f.err = &Error{At: cmp.Or(f.Fetched, object.Origin{File: f.Path, Line: 1}), Message: err.Error()}
		if match := parseError.FindStringSubmatch(strings.TrimPrefix(err.Error(), "template: "+f.Name)); match != nil && !f.Packed {
			f.err.At.Line, _ = strconv.Atoi(match[1])
			f.err.Message = strings.ReplaceAll(match[2], f.Name+":", "line ")
			if f.err.Message == "unexpected EOF" {
				f.err.At.Line = min(f.err.At.Line, strings.Count(strings.TrimSuffix(f.Text, "\n"), "\n")+1)
				f.err.Message = "the file ends inside an if, with, range or define that has no {{ end }}"
			}
		}
		return
	}
	f.templates = make(map[string]*Template, len(trees))
	for name, tree := range trees {
		if strings.Contains(f.Text, "mustTo") {
			useOlderNames(tree.Root)
		}
		f.templates[name] = &Template{Name: name, File: f, Root: tree.Root}
	}
}

// Body returns what the file prints, or nil if it does not parse.
func (f *File) Body() *Template { return f.template(f.Name) }

func (f *File) template(name string) *Template {
	if f.Parse() != nil {
		return nil
	}
	return f.templates[name]
}

// Origin returns the line of a position. A packed file has the line that fetches it, or the archive's first.
func (f *File) Origin(pos parse.Pos) object.Origin {
	if f.Packed {
		return cmp.Or(f.Fetched, object.Origin{File: f.Path, Line: 1})
	}
	before, _ := slices.BinarySearch(f.newlines(), int(pos))
	return object.Origin{File: f.Path, Line: before + 1}
}

// Defines reports whether the file holds helpers.
func (f *File) Defines() bool { return len(f.defines) > 0 }
