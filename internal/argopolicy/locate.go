package argopolicy

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// Locator finds the lines of a tree that a rendered value was written on. A policy reaches its ConfigMap as one
// string, through merges, patches and generators that leave no trace, so it is found again by its text.
type Locator struct {
	files fs.FS
	read  map[string]*sourceFile
}

// NewLocator returns the locator of a tree.
func NewLocator(files fs.FS) *Locator { return &Locator{files: files, read: map[string]*sourceFile{}} }

type sourceFile struct {
	name    string
	lines   []string
	scalars map[string][]scalar // by trimmed value; built when first needed
	byText  map[string]int      // the first line with that content; likewise
}

// scalar is a value in a file, or a key that holds a mapping.
type scalar struct {
	key  string
	line int // of its key, or its own
	body int // the line that its text starts on, if its lines are the file's
}

func (l *Locator) file(name string) *sourceFile {
	if l.read[name] == nil {
		data, _ := fs.ReadFile(l.files, name) // what cannot be read holds nothing
		l.read[name] = &sourceFile{name: name, lines: tree.Lines(unit.Text(data))}
	}
	return l.read[name]
}

// Source returns the text of a line, or "".
func (l *Locator) Source(at object.Origin) string {
	if lines := l.file(at.File).lines; at.Line >= 1 && at.Line <= len(lines) {
		return lines[at.Line-1]
	}
	return ""
}

func (f *sourceFile) scalarsOf(value string) []scalar {
	if f.scalars == nil {
		text := strings.Join(f.lines, "\n")
		f.scalars = map[string][]scalar{}
		if path.Ext(f.name) == ".csv" {
			f.scalars[strings.TrimSpace(text)] = []scalar{{line: 1, body: 1}}
		} else {
			f.parse(text, 0)
		}
	}
	return f.scalars[strings.TrimSpace(value)]
}

func (f *sourceFile) parse(text string, offset int) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return // the end, or a template
		}
		f.collect(&document, nil, offset)
	}
}

func (f *sourceFile) collect(node, key *yaml.Node, offset int) {
	s := scalar{line: offset + node.Line}
	if key != nil {
		s.key, s.line = key.Value, offset+key.Line
	}
	if node.Style&yaml.LiteralStyle != 0 {
		s.body = offset + node.Line + 1
		if strings.Contains(node.Value, ": ") {
			f.parse(node.Value, s.body-1) // an Application's values, or an inline patch
		}
	}
	value := strings.TrimSpace(node.Value)
	f.scalars[value] = append(f.scalars[value], s)
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode {
			f.collect(child, nil, offset)
		} else if i%2 == 1 {
			f.collect(child, node.Content[i-1], offset)
		}
	}
}

func (f *sourceFile) lineWith(text string) int {
	if f.byText == nil {
		f.byText = map[string]int{}
		for i, line := range slices.Backward(f.lines) {
			f.byText[strings.Trim(line, " \t-\"'")] = i + 1
		}
	}
	return f.byText[strings.Trim(text, " \t-\"'")]
}

// Find returns the first line of the files that has all the texts outside a comment, or the zero Origin.
func (l *Locator) Find(files []string, texts ...string) object.Origin {
	for _, name := range files {
		for i, line := range l.file(name).lines {
			line, _, _ = strings.Cut(line, "#")
			if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(line, text) }) {
				return object.Origin{File: name, Line: i + 1}
			}
		}
	}
	return object.Origin{}
}

// Setting places a key and its value in the first of the files that has them. Its origin is zero if none does.
func (l *Locator) Setting(files []string, key, value string) Setting {
	s := Setting{Key: key, Value: value}
	// A chart or a patch may hold the value under another name, which only a telling value gives away.
	for _, anyKey := range []bool{false, true} {
		for _, name := range files {
			for _, found := range l.file(name).scalarsOf(value) {
				if found.key == key || (anyKey && strings.ContainsAny(value, ",:")) {
					s.At = object.Origin{File: name, Line: found.line}
					s.origins = found.origins(s)
					return s
				}
			}
		}
		if s.At = l.Find(files, key, value); s.At.Line > 0 {
			return s
		}
	}
	return s
}

func (found scalar) origins(s Setting) []object.Origin {
	origins := make([]object.Origin, strings.Count(s.Value, "\n")+1)
	for i := range origins {
		if origins[i] = s.At; found.body > 0 {
			origins[i].Line = found.body + i
		}
	}
	return origins
}

// rendered places a value of a rendered object: where the render says, if the text is there, or else where it is found.
func (l *Locator) rendered(files []string, o *object.Object, place object.Node, key, value string) Setting {
	s := Setting{Key: key, Value: value, At: place.Origin(), Owner: o.ID}
	texts := strings.Split(value, "\n")
	for i := range texts {
		at := s.At
		if node := place.Node; node != nil && node.Style&yaml.LiteralStyle != 0 && node.Line+i < len(o.Lines) {
			at = o.Lines[node.Line+i].Origin
		}
		s.origins = append(s.origins, at)
	}
	var strayed []int
	for i, text := range texts {
		if !strings.Contains(l.Source(s.origins[i]), strings.TrimSpace(text)) {
			strayed = append(strayed, i)
		}
	}
	if len(strayed) == 0 && strings.Contains(l.Source(s.At), key) {
		return s
	}
	if found := l.Setting(files, key, value); found.At.Line > 0 {
		found.Owner = o.ID
		return found
	}
	for _, i := range strayed {
		s.origins[i] = cmp.Or(l.lineWith(files, texts[i]), s.origins[i])
	}
	return s
}

func (l *Locator) lineWith(files []string, text string) object.Origin {
	for _, name := range files {
		if line := l.file(name).lineWith(text); line > 0 {
			return object.Origin{File: name, Line: line}
		}
	}
	return object.Origin{}
}
