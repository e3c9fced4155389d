package review

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules/export"
)

// lintExport judges the objects of a cluster. The working directory gives only the configuration and the names of Applications.
func lintExport(ctx context.Context, options Options) (*report.Report, error) {
	if len(options.Paths) > 0 {
		return nil, errors.New("--export takes one file and no PATH; join several exports with a line `---` between them")
	}
	w, err := openDirectory(ctx, options)
	if err != nil {
		return nil, err
	}
	defer w.close()
	if err := w.configure(options); err != nil {
		return nil, err
	}
	name, objects, err := w.readExport(options)
	if err != nil {
		return nil, fmt.Errorf("cannot read the export %s: %w; give it the output of `kubectl get -o yaml` or `-o json`, with a line `---` between two outputs", name, err)
	}
	repository := export.Repository{Config: w.config.GitOps}
	if repository.Applications, repository.HasRoot, err = w.repositoryRoots(ctx, options); err != nil {
		return nil, err
	}
	findings, account := export.Check(objects, repository)
	account.File = name

	r := &report.Report{Schema: report.Schema, Export: &account}
	for _, f := range findings {
		if f.Level = w.config.Level(f.Rule.ID, f.Level); f.Level != report.Off && !w.config.Ignores(f.Rule.ID, name) {
			// Described without its place, it gets no source line: one line of JSON may be the whole export, Secrets included.
			at := f.At
			f.At = object.Span{}
			shown := w.describeIn("", "", f, true)
			shown.Span = at
			r.Findings = append(r.Findings, shown)
		}
	}
	r.Sort()
	r.Judge(cmp.Or(options.FailOn, report.Error))
	return r, w.unread()
}

// readExport also returns the file's name in the report: its path in the repository, if it lies there.
func (w *workspace) readExport(options Options) (name string, objects []export.Live, err error) {
	name, file := "<stdin>", os.Stdin
	if options.Export != "-" {
		name = options.Export
		absolute, _ := filepath.Abs(onDisk(options, name)) // if it fails, so does Open
		if relative, err := filepath.Rel(w.root, absolute); err == nil && filepath.IsLocal(relative) {
			name = filepath.ToSlash(relative)
		}
		if file, err = os.Open(absolute); err != nil {
			return name, nil, errors.Unwrap(err) // the message has the path already
		}
		defer file.Close()
	}
	objects, err = export.Read(name, bufio.NewReader(file))
	return name, objects, err
}
