package gitops

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/rbacbot/rbacbot/internal/gitops"
	"github.com/rbacbot/rbacbot/internal/gitops/deployed"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// brokenSources reports each missing path once, however many deployments name it, and returns where those that were moved are now.
func (s *Side) brokenSources() (findings []rules.Finding, newPaths []string) {
	for _, d := range s.Deployments {
		if file := d.EnvironmentFile(); file != "" && (s.Base == nil || !s.Base.Files.Exists(file)) {
			continue // it may be only a part of some values; the deployment's gap says what is missing
		}
		for _, missing := range d.Missing {
			if d.Pinned != "" || d.Approximate || slices.ContainsFunc(findings, func(f rules.Finding) bool { return f.Key == missing.Path && f.At == missing.At.Span() }) {
				continue
			}
			what := map[bool]string{false: "path", true: "values file"}[missing.Values]
			f := rules.Finding{
				Rule: BrokenSource, Key: missing.Path, At: missing.At.Span(), NoFix: "only the author knows where it went",
				Message: fmt.Sprintf("%s needs the %s %s, which does not exist, so it stops syncing and keeps the access that it has. Restore it, or change this line",
					d.Describe(), what, object.Quote(missing.Path)),
			}
			if i := slices.IndexFunc(s.Changed, func(name string) bool { return unit.Within(name, missing.Path) }); i >= 0 {
				f.Related = []object.Span{{File: s.Changed[i], Line: 1, EndLine: 1}}
			}
			if moved, file := s.movedTo(missing.Path); moved != "" {
				newPaths = append(newPaths, moved)
				f.Related, f.NoFix = []object.Span{{File: file, Line: 1, EndLine: 1}}, ""
				f.Message = strings.Replace(f.Message, "Restore it, or change this line", "It was moved to "+object.Quote(moved)+"; name that here", 1)
				f.Repairs = func() []object.Repair { return []object.Repair{{Candidates: s.repoint(missing, moved)}} }
			}
			findings = append(findings, f)
		}
	}
	return findings, newPaths
}

// movedTo returns the new name of a file or folder, and a new file that has the content of one of its old ones.
func (s *Side) movedTo(old string) (moved, proof string) {
	for _, gone := range s.Changed {
		if !unit.Within(gone, old) {
			continue
		}
		content, _ := s.Base.Files.ReadFile(gone) // what the base lacks is empty
		for _, added := range s.Changed {
			if moved, alike := strings.CutSuffix(added, gone[len(old):]); alike && len(content) > 0 && !s.Base.Files.Exists(added) {
				if now, _ := s.Files.ReadFile(added); bytes.Equal(content, now) {
					return moved, added
				}
			}
		}
	}
	return "", ""
}

// repoint spells the new path as the old one was: from the same folder.
func (s *Side) repoint(missing gitops.Missing, moved string) []object.Candidate {
	written := path.Join(path.Dir(path.Clean(missing.Written)), relative(path.Dir(missing.Path), moved))
	if strings.HasPrefix(missing.Written, "./") {
		written = "./" + written
	}
	content, _ := s.Files.ReadFile(missing.At.File) // the root was read from it
	line := tree.Lines(content)[missing.At.Line-1]
	i := strings.LastIndex(line, missing.Written)
	if i < 0 {
		return nil // a template writes it
	}
	text := line[:i] + written + line[i+len(missing.Written):] + "\n"
	return []object.Candidate{{Title: "Name " + object.Quote(written), Edits: []object.Edit{{File: missing.At.File, Line: missing.At.Line, EndLine: missing.At.Line, Text: text}}}}
}

// unbumped reports the charts whose permissions change while a HelmRelease waits for their version to.
func unbumped(base, head *tree.Tree, changed []string, deployments []gitops.Both) []rules.Finding {
	var findings []rules.Finding
	for _, both := range deployments {
		before, after := both.Base, both.Head
		if before == nil || after == nil || len(before.Sources) != 1 || len(after.Sources) != 1 || after.Pinned != "" {
			continue
		}
		source := after.Sources[0]
		manifest := path.Join(source.Path, "Chart.yaml")
		if !source.ByChartVersion || source.Path == "" || source.Path != before.Sources[0].Path ||
			slices.ContainsFunc(findings, func(f rules.Finding) bool { return f.Key == manifest }) {
			continue
		}
		version, line := chartVersion(head, manifest)
		if old, _ := chartVersion(base, manifest); old != version || version == "" {
			continue
		}
		// What Flux goes on deploying is head's HelmRelease with the base's chart.
		packaged := map[string][]byte{}
		for _, name := range changed {
			if unit.Within(name, source.Path) || slices.Contains(source.Variant.Files, name) {
				packaged[name], _ = base.ReadFile(name) // a file that the base lacks is empty
			}
		}
		was, is := after.RenderOn(head.With(packaged)), after.Render()
		if was.Unloadable != nil || is.Unloadable != nil || !deployed.ChangesAccess(&was.Render, &is.Render) {
			continue
		}
		at := object.Origin{File: manifest, Line: line}
		findings = append(findings, rules.Finding{
			Rule: ChartNotBumped, Key: manifest, At: at.Span(), Related: changedObjects(was.Objects, is.Objects),
			Message: fmt.Sprintf("the chart's permissions change and its version stays %s, so %s will not deploy the change: Flux waits for a new version. "+
				"Raise it, or set `reconcileStrategy: Revision`", object.Quote(version), after.Describe()),
			Repairs: func() []object.Repair { return raiseVersion(head, at, version) },
		})
	}
	return findings
}

func chartVersion(files *tree.Tree, manifest string) (version string, line int) {
	data, _ := files.ReadFile(manifest) // a missing chart has no version
	file, err := yamlfile.Parse(data)
	if err != nil {
		return "", 0
	}
	line, _ = file.Lines(yamlfile.Path{"version"})
	return file.Text(yamlfile.Path{"version"}), line
}

// changedObjects returns the lines of the RBAC objects that one render has and the other has not, or has otherwise.
func changedObjects(before, after []*object.Object) []object.Span {
	var spans []object.Span
	for _, sides := range [][2][]*object.Object{{after, before}, {before, after}} {
		for _, o := range sides[0] {
			if o.IsRBAC() && len(spans) == 0 && !slices.ContainsFunc(sides[1], func(other *object.Object) bool { return bytes.Equal(o.JSON, other.JSON) }) {
				spans = append(spans, o.Root().Span())
			}
		}
	}
	return spans
}

func raiseVersion(files *tree.Tree, at object.Origin, version string) []object.Repair {
	parsed, err := semver.NewVersion(version)
	if err != nil {
		return nil
	}
	next := parsed.IncPatch()
	return []object.Repair{{Candidates: editDocument(files, at, "Raise the version to "+object.Quote(next.Original()), func(e *yamledit.Editor, _ yamlfile.Path) {
		e.Set(yamlfile.Path{"version"}, next.Original())
	})}}
}
