package module

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// Load reads the declaration of a module. Whatever is wrong with it is among its Problems.
func Load(files fs.FS, module unit.Unit) *Declaration {
	d := newDeclaration(module)
	stray := false // one file declares all editions
	if module.OverlayOf != "" {
		_, err := fs.Lstat(files, d.Path)
		if stray = err == nil; !stray {
			d.Path = path.Join(module.OverlayOf, declaration.FileName)
		}
	}
	text, err := fs.ReadFile(files, d.Path)
	if errors.Is(err, fs.ErrNotExist) {
		// A link to nowhere is a declaration that cannot be read.
		if _, err := fs.Lstat(files, d.Path); err != nil {
			return d
		}
	}
	d.Exists, d.Text = true, string(text)
	switch {
	case stray:
		d.stop(declaration.InOverlay, d.Path, 1, "`rbac.yaml` lies in an edition overlay, where nothing reads it; one file declares all editions, so move its entries to "+
			object.Quote(path.Join(module.OverlayOf, declaration.FileName)))
	case err != nil:
		d.stop(declaration.Unparsable, d.Path, 1, "`rbac.yaml` cannot be read: "+declaration.ReadFailure(err)+"; make it a regular file")
	case d.parse():
		d.CRDs = declaration.FindCRDs(files, module)
		d.chart = chartName(files, module)
		d.Subsystems = d.subsystems()
		if d.moduleIsKnown(files) {
			d.validateAndCompile(files)
		}
	}
	return d
}

func (d *Declaration) subsystems() []string {
	listed := d.File.Subsystems
	if len(listed) == 0 {
		listed = d.module.Subsystems
	}
	return slices.Compact(slices.Sorted(slices.Values(listed)))
}

func (d *Declaration) stop(kind declaration.ProblemKind, file string, line int, message string) {
	at := object.Origin{File: file, Line: max(line, 1)}
	d.Problems = append(d.Problems, declaration.Problem{Kind: kind, Key: path.Base(file), Message: message, At: at.Span()})
}

// The version alone counts too, lest a typo in the key be answered with "delete the file".
var declarationMark = regexp.MustCompile(`apiVersion["']?\s*:|` + regexp.QuoteMeta(APIVersion))

func (d *Declaration) parse() bool {
	file := &File{}
	document, err := yamlfile.Parse([]byte(d.Text))
	if err == nil {
		err = document.Decode(file)
	}
	const remedy = "delete it, and write a declaration from the render with `rbacbot init`"
	switch {
	case err == nil && document.Root == nil:
		d.stop(declaration.OldShape, d.Path, 1, "`rbac.yaml` is empty; "+remedy)
	case err == nil:
		d.File, d.YAML = file, document
	case declarationMark.MatchString(d.Text):
		d.stop(declaration.Unparsable, d.Path, err.Line, "`rbac.yaml` does not parse: "+err.Message)
	default:
		d.stop(declaration.OldShape, d.Path, 1, "`rbac.yaml` has no `apiVersion`, so it is in the shape that came before declarations, which nothing reads; "+remedy)
	}
	return d.File != nil
}

func (d *Declaration) moduleIsKnown(files fs.FS) bool {
	switch file := d.module.Locate(files, "module.yaml"); {
	case d.module.Problem != "":
		d.stop(declaration.BadModuleYAML, file, d.module.ProblemLine, "`rbac.yaml` cannot be checked until `module.yaml` is corrected: "+d.module.Problem)
	case d.module.Name == "":
		d.stop(declaration.BadModuleYAML, d.Path, 1, "`rbac.yaml` cannot be checked, because the module has no name; set `name` in `module.yaml`")
	case d.module.Namespace == "":
		d.stop(declaration.BadModuleYAML, d.Path, 1, "`rbac.yaml` cannot be checked, because the module has no namespace; set `namespace` in `module.yaml`")
	}
	return len(d.Problems) == 0
}

func (d *Declaration) validateAndCompile(files fs.FS) {
	v := &validator{Declaration: d, keys: map[string]int{}, templated: map[string]bool{}}
	v.file()
	d.ReadExceptions()
	if d.Usable() {
		templates := d.compile(files)
		if v.againstModule(templates); d.Usable() {
			d.Templates = templates
		}
	}
	slices.SortStableFunc(d.Problems, func(a, b declaration.Problem) int { return cmp.Compare(a.At.Line, b.At.Line) })
}

// chartName returns the name in Chart.yaml. Without one, the platform names the chart after the module.
func chartName(files fs.FS, module unit.Unit) string {
	data, _ := fs.ReadFile(files, module.Locate(files, "Chart.yaml"))
	chart, err := yamlfile.Parse(data)
	if err != nil {
		return module.Name
	}
	return cmp.Or(chart.Text(yamlfile.Path{"name"}), module.Name)
}

// Schema returns the keys that the module's values may have in any edition.
func (d *Declaration) Schema(files fs.FS) *declaration.Schema {
	schema := &declaration.Schema{}
	own := schema.At(deckhouse.ValuesKey(d.module.Name))
	own.At("registry") // the platform adds it
	for _, folder := range d.module.Folders() {
		entries, _ := fs.ReadDir(files, path.Join(folder, "openapi")) // without schemas nothing is forbidden
		for _, entry := range entries {
			if name := entry.Name(); path.Ext(name) == ".yaml" && (strings.HasPrefix(name, "values") || name == "config-values.yaml") {
				text, _ := fs.ReadFile(files, path.Join(folder, "openapi", name))
				own.Add(text)
			}
		}
	}
	return schema
}
