package review

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"path"
	"regexp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/argopolicy"
	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// policySource is a unit that may hold a part of an Argo CD, or a values file.
type policySource struct {
	pair
	declared   int                    // the position of its instance in the configuration, or -1
	values     *config.ArgoCDInstance // set if it is just a file of values for the argo-cd chart
	touched    bool
	base, head *reading // nil until read

	chart *unitReview // holds a chart's versions for the proofs
}

func (s *policySource) close() {
	if s.chart != nil {
		s.chart.close()
	}
}

// policySources finds them all, by path.
func (w *workspace) policySources() []*policySource {
	found := map[string]*policySource{}
	base, head := w.layouts()
	files := w.filesWith(append([]string{"policy.csv", "policy.default"}, argoObjects.words...))
	for _, name := range files {
		for _, l := range []*layout{base, head} {
			if !argoObjects.finds(l.files, name) {
				continue
			}
			for _, u := range l.unitsOf(name, func(dir string) bool { return !w.config.Excludes(dir) }) {
				if u == nil || u.Kind == unit.Module {
					continue
				}
				key := u.Path + "\n" + string(u.Kind)
				if found[key] == nil {
					found[key] = &policySource{declared: w.config.ArgoCD.InstanceOf(u.Path)}
				}
				found[key].include(l, l == base, u, name)
				found[key].touched = found[key].touched || w.namesChangedFile(l.files, name)
			}
		}
	}
	var sources []*policySource
	for _, key := range sortedKeys(found) {
		s := found[key]
		s.touched = (s.touched || w.touchesSource(s)) && w.selectsPolicy(s.current().Path, "")
		sources = append(sources, s)
	}
	return append(sources, w.valuesSources(files)...)
}

var chartValues = regexp.MustCompile(`(?m)^configs:`)

// valuesSources returns the values files that the configuration names, and those among the files that
// hold a policy for the argo-cd chart and that nothing here deploys: Helm's command line or Terraform does.
func (w *workspace) valuesSources(files []string) []*policySource {
	var sources []*policySource
	add := func(values config.ArgoCDInstance, declared int) {
		u := &unit.Unit{Path: path.Dir(values.ValuesFile), Kind: unit.Manifests}
		touched := (w.diff == nil || w.diff.Touches(values.ValuesFile)) && w.selectsPolicy(u.Path, values.ValuesFile)
		sources = append(sources, &policySource{pair: pair{Base: u, Head: u}, declared: declared, values: &values, touched: touched})
	}
	for i, in := range w.config.ArgoCD.Instances {
		if in.ValuesFile != "" {
			add(in, i)
		}
	}
	base, head := w.layouts()
	for _, name := range files {
		loose := func(l *layout) bool {
			data, _ := l.files.ReadFile(name) // a file that one side lacks is empty there
			return argoSettings.matches(data) && chartValues.Match(unit.Text(data)) && l.isPlain(name)
		}
		deploys := func(other string) bool {
			return namesValues(head.files, other, name) || namesValues(base.files, other, name)
		}
		if (loose(head) || loose(base)) && !w.isDeclaredValues(name) && !w.isVariantFile(name) && !slices.ContainsFunc(files, deploys) {
			add(config.ArgoCDInstance{ValuesFile: name}, w.config.ArgoCD.InstanceOf(path.Dir(name)))
			source := sources[len(sources)-1]
			if !base.files.Exists(name) {
				source.Base = nil
			} else if !head.files.Exists(name) {
				source.Head = nil
			}
		}
	}
	return sources
}

func (w *workspace) isVariantFile(name string) bool {
	for _, u := range w.config.Units {
		for _, files := range u.Variants {
			if slices.Contains(files, name) {
				return true
			}
		}
	}
	return false
}

// filesWith returns files of either side, among which are all that hold one of the words.
func (w *workspace) filesWith(words []string) []string {
	files := w.mentionableFiles("", math.MaxInt)
	if w.baseID != "" && len(files) > fewFiles {
		if found, err := w.repository.Grep(context.Background(), w.baseID, words, mentionable); err == nil {
			files = found
		}
	}
	if w.diff != nil {
		files = slices.Concat(files, w.diff.Files)
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(files))), func(name string) bool {
		return !slices.Contains(mentionable, path.Ext(name)) || w.config.Excludes(name)
	})
}

// include notes that one side's unit renders a file. Of a folder of plain manifests only such files are read.
func (s *policySource) include(l *layout, isBase bool, u *unit.Unit, name string) {
	side := &s.Head
	if isBase {
		side = &s.Base
	}
	if *side = cmp.Or(*side, u); u.Kind != unit.Manifests {
		return
	}
	names := []string{name}
	if data, _ := l.files.ReadFile(name); bytes.Contains(data, []byte("HelmRelease")) || bytes.Contains(data, []byte("OCIRepository")) {
		names = l.plainFiles(u.Path) // they refer to their neighbours
	}
	(*side).Sources = slices.Compact(slices.Sorted(slices.Values(append((*side).Sources, names...))))
}

// namesValues reports whether a file, such as an Application, names another as its values.
func namesValues(files *tree.Tree, name, values string) bool {
	data, _ := files.ReadFile(name) // a file that one side lacks is empty there
	return bytes.Contains(data, []byte("valueFiles")) && bytes.Contains(data, []byte("/"+values))
}

func (w *workspace) namesChangedFile(files *tree.Tree, name string) bool {
	return w.diff != nil && slices.ContainsFunc(w.diff.Files, func(changed string) bool { return namesValues(files, name, changed) })
}

func (w *workspace) touchesSource(s *policySource) bool {
	if u := s.current(); w.diff == nil || u.Kind == unit.Chart {
		return w.mayChangePolicy(u.Path)
	}
	base, head := w.layouts()
	return s.Base == nil || s.Head == nil || slices.ContainsFunc(slices.Concat(base.Inputs(*s.Base), head.Inputs(*s.Head)), w.diff.Touches)
}

// selectsPolicy reports whether a unit or a file lies at, below or around one of the paths.
func (w *workspace) selectsPolicy(dir, file string) bool {
	return slices.ContainsFunc(w.paths, func(root string) bool {
		return unit.Within(dir, root) || unit.Within(root, dir) || (file != "" && unit.Within(file, root))
	})
}

// plainApplications lists the Applications that head's files spell out.
func (w *workspace) plainApplications() []string {
	var names []string
	for _, name := range w.filesWith([]string{"argoproj.io/"}) {
		data, _ := w.head.ReadFile(name) // a file that head lacks holds none
		if !bytes.Contains(unit.Text(data), []byte("argoproj.io/")) {
			continue
		}
		for _, document := range unit.Documents(name, data) {
			objects, _ := object.Decode(name, document, "") // nor does a template
			for _, o := range objects {
				if o.Kind == "Application" && argopolicy.IsLiteral(argopolicy.ApplicationName(o)) {
					names = append(names, argopolicy.ApplicationName(o))
				}
			}
		}
	}
	return names
}
