package declaration

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// CRD is a CustomResourceDefinition under a unit's crds/.
type CRD struct {
	Group, Plural string
	Scope         Scope
	At            object.Span // the line of its plural
	Document      object.Span
}

// Key returns "group/plural", as an entry for its resource does.
func (c CRD) Key() string { return c.Group + "/" + c.Plural }

// CRDs is what a unit's crds/ holds.
type CRDs struct {
	List       []CRD // sorted by key; of several with one key, the first by path
	Unreadable []Unreadable
}

// Unreadable is a file or a document under crds/ that may hide a CRD.
type Unreadable struct {
	At     object.Origin
	Reason string
}

// Find returns the CRD of a resource.
func (c CRDs) Find(group, plural string) (CRD, bool) {
	i, found := slices.BinarySearchFunc(c.List, group+"/"+plural, func(crd CRD, key string) int { return cmp.Compare(crd.Key(), key) })
	if !found {
		return CRD{}, false
	}
	return c.List[i], true
}

// Plurals lists the resources of a group, sorted.
func (c CRDs) Plurals(group string) []string {
	var plurals []string
	for _, crd := range c.List {
		if crd.Group == group {
			plurals = append(plurals, crd.Plural)
		}
	}
	return plurals
}

// FindCRDs reads the module's own crds/ in every edition, at any depth. It reads the tree and not
// the chart, because .helmignore usually hides that folder.
func FindCRDs(files fs.FS, module unit.Unit) CRDs {
	var crds CRDs
	for _, edition := range module.Folders() {
		crds.readFolder(files, path.Join(edition, "crds"))
	}
	slices.SortStableFunc(crds.List, func(a, b CRD) int { return cmp.Compare(a.Key(), b.Key()) })
	crds.List = slices.CompactFunc(crds.List, func(a, b CRD) bool { return a.Key() == b.Key() })
	return crds
}

func (c *CRDs) readFolder(files fs.FS, root string) {
	// The callback keeps every error, so the walk has none.
	_ = fs.WalkDir(files, root, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && mayHoldCRDs(entry.Name()) {
			err = c.readFile(files, file)
		}
		if err != nil && (file != root || !errors.Is(err, fs.ErrNotExist)) {
			c.Unreadable = append(c.Unreadable, Unreadable{object.Origin{File: file, Line: 1}, ReadFailure(err)})
		}
		return nil
	})
}

// mayHoldCRDs passes over translations and test cases.
func mayHoldCRDs(name string) bool {
	extension := path.Ext(name)
	return (extension == ".yaml" || extension == ".yml") && !strings.HasPrefix(name, "doc-ru-") && !strings.HasSuffix(name, "-tests.yaml")
}

var documentStart = regexp.MustCompile(`^---(\s|$)`)

// readFile parses each document apart, so that a broken one hides no other.
func (c *CRDs) readFile(files fs.FS, file string) error {
	data, err := fs.ReadFile(files, file)
	lines := slices.Collect(strings.Lines(strings.TrimPrefix(string(data), "\ufeff")))
	start := 0
	for i := 1; i <= len(lines); i++ {
		// A directive such as %YAML belongs to the document after it.
		if i == len(lines) || documentStart.MatchString(lines[i]) && !strings.HasPrefix(lines[i-1], "%") {
			c.readDocument(file, start, strings.Join(lines[start:i], ""))
			start = i
		}
	}
	return err
}

func (c *CRDs) readDocument(file string, linesBefore int, text string) {
	document, err := yamlfile.Parse([]byte(text))
	if err != nil {
		c.Unreadable = append(c.Unreadable, Unreadable{object.Origin{File: file, Line: linesBefore + err.Line}, err.Message})
		return
	}
	span := func(at yamlfile.Path) object.Span {
		first, last := document.Lines(at)
		return object.Span{File: file, Line: linesBefore + first, EndLine: linesBefore + last}
	}
	spec := yamlfile.Path{"spec"}
	plural := spec.To("names", "plural")
	crd := CRD{
		Group: document.Text(spec.To("group")), Plural: document.Text(plural), Scope: Scope(document.Text(spec.To("scope"))),
		At: span(plural), Document: span(nil),
	}
	if document.Text(yamlfile.Path{"kind"}) == "CustomResourceDefinition" && crd.Group != "" && crd.Plural != "" {
		c.List = append(c.List, crd)
	}
}

// ReadFailure leaves out the path, which the finding gives.
func ReadFailure(err error) string {
	if pathErr, is := errors.AsType[*fs.PathError](err); is {
		err = pathErr.Err
	}
	return object.Printable(err.Error())
}
