package gitops

import (
	"maps"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/yamlfile/located"
)

// scratch is the folder of the files that we write beside a tree's own.
const scratch = ".rbacbot-draft"

// overlayTree is a tree with the files that a controller would write before it builds: an edited
// kustomization, merged values, an artifact. It leads their lines back to the repository's.
type overlayTree struct {
	files   *tree.Tree
	written map[string]overlayFile
}

type overlayFile struct {
	data   []byte
	copyOf string        // the file that it repeats, or mostly does
	lines  []object.Line // nil for an exact copy
}

func composed(lines []object.Line) overlayFile {
	return overlayFile{data: []byte((&object.Object{Lines: lines}).Text()), lines: lines}
}

func printed(v *located.Value) overlayFile { return composed(v.Print((*located.Value).Origin)) }

// with adds files, whose origins lie in the repository.
func (d overlayTree) with(files map[string]overlayFile) overlayTree {
	written, contents := maps.Clone(files), map[string][]byte{}
	for name, file := range files {
		contents[name] = file.data
	}
	for name, file := range d.written {
		if _, replaced := written[name]; !replaced {
			written[name] = file
		}
	}
	return overlayTree{d.files.With(contents), written}
}

// lines reads a file with the repository's origins.
func (d overlayTree) lines(name string) ([]object.Line, error) {
	data, err := d.files.ReadFile(name)
	lines := located.FileLines(name, data)
	for i := range lines {
		lines[i].Origin = d.origin(lines[i].Origin)
	}
	return lines, err
}

func (d overlayTree) origin(at object.Origin) object.Origin {
	switch file := d.written[at.File]; {
	case len(file.lines) > 0:
		return file.lines[min(max(at.Line, 1), len(file.lines))-1].Origin
	case file.copyOf != "":
		at.File = file.copyOf
	}
	return at
}

// file returns the repository's name for a file.
func (d overlayTree) file(name string) string {
	if file := d.written[name]; file.copyOf != "" {
		return file.copyOf
	}
	return d.origin(object.Origin{File: name, Line: 1}).File
}

// restore returns a result with the repository's origins.
func (d overlayTree) restore(r Result) Result {
	if len(d.written) == 0 {
		return r
	}
	r.Objects, r.Failures, r.Gaps = slices.Clone(r.Objects), slices.Clone(r.Failures), slices.Clone(r.Gaps)
	isDrafted := func(line object.Line) bool { return d.origin(line.Origin) != line.Origin }
	for i, o := range r.Objects {
		if !slices.ContainsFunc(o.Lines, isDrafted) {
			continue
		}
		restored := *o
		restored.Template, restored.Lines = d.file(o.Template), slices.Clone(o.Lines)
		for j, line := range o.Lines {
			restored.Lines[j].Origin = d.origin(line.Origin)
		}
		r.Objects[i] = &restored
	}
	for i, gap := range r.Gaps {
		r.Gaps[i].Origin = d.origin(gap.Origin)
	}
	r.changeFailures(func(f *object.Failure) { f.Template, f.At = d.file(f.Template), d.origin(f.At) })
	return r
}
