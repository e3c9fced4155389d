package gitops

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"helm.sh/helm/v3/pkg/strvals"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile/located"
)

// helm gathers a chart's values, the weakest first.
func (a argoApplication) helm(s *Source, options *located.Value) {
	s.Kind, s.namespace = Helm, cmp.Or(options.Get("namespace").Text(), s.namespace)
	s.skipTests = options.Get("skipTests").IsTrue()
	s.Variant.KubeVersion, s.Variant.APIVersions = options.Get("kubeVersion").Text(), slices.Sorted(slices.Values(options.Get("apiVersions").Texts()))
	if s.Remote == nil && !a.repository.files.Exists(path.Join(s.dir, "Chart.yaml")) {
		s.broken = cmp.Or(s.broken, failureAt(s.At, "the folder "+object.Quote(s.Path)+" has no `Chart.yaml`"))
	}
	for _, name := range a.valueFiles(s, options) {
		lines, _ := a.repository.lines(name) // readValues reports a fault
		s.layValues(a.readValues(a.repository, s, name), lines)
	}
	if inline := options.Get("valuesObject"); inline.IsSet() {
		s.layValues(s.checkValues(inline, nil), nil)
	} else {
		s.layValues(s.parseValues(options.Get("values")), options.Get("values").TextLines())
	}
	a.parameters(s, options.Get("parameters"), false, strvals.ParseInto)
	a.parameters(s, options.Get("parameters"), true, strvals.ParseIntoString)
	for _, parameter := range options.Get("fileParameters").List() {
		if name, visible := a.filePath(s, parameter.Get("path")); visible && a.require(a.repository, s, name, parameter.Get("path"), true) {
			data, _ := a.repository.files.ReadFile(name) // it exists
			parse := func(flag string, values map[string]any) error {
				return strvals.ParseIntoFile(flag, values, func([]rune) (any, error) { return string(data), nil })
			}
			s.set(parse, parameter.Get("name").Text(), "file", object.Origin{File: name, Line: 1})
		}
	}
	a.finishChart(s, cmp.Or(options.Get("releaseName").Text(), a.Root.Name))
}

var unescapedComma = regexp.MustCompile(`\\?,`)

func (a argoApplication) parameters(s *Source, list *located.Value, asString bool, parse func(string, map[string]any) error) {
	for _, parameter := range list.List() {
		if parameter.Get("forceString").IsTrue() != asString {
			continue
		}
		value := a.expand(parameter.Get("value").Text())
		if !strings.HasPrefix(value, "{") || !strings.HasSuffix(value, "}") {
			value = unescapedComma.ReplaceAllLiteralString(value, `\,`)
		}
		s.set(parse, parameter.Get("name").Text(), value, cmp.Or(parameter.Get("value"), parameter).Origin())
	}
}

// expand replaces the variables of Argo CD's build environment. The revision is the same on both sides of a change.
func (a argoApplication) expand(text string) string {
	return os.Expand(text, func(name string) string {
		switch {
		case name == "$":
			return "$"
		case name == "ARGOCD_APP_NAME":
			return a.Root.Name
		case name == "ARGOCD_APP_NAMESPACE":
			return a.spec.Get("destination", "namespace").Text()
		case name == "ARGOCD_APP_PROJECT_NAME":
			return a.spec.Get("project").Text()
		case strings.HasPrefix(name, "ARGOCD_APP_"), strings.HasPrefix(name, "KUBE_"):
			return object.Placeholder
		}
		return ""
	})
}

// valueFiles returns those that the tree has, in order. Each counts once, and a glob skips those that are listed by name.
func (a argoApplication) valueFiles(s *Source, options *located.Value) []string {
	var names, listed []string
	entries := options.Get("valueFiles").List()
	for _, written := range entries {
		name, _ := a.filePath(s, written)
		listed = append(listed, name)
	}
	for i, written := range entries {
		name := listed[i]
		if name == "" {
			continue
		}
		if matches := a.globValues(name); len(matches) > 0 {
			a.valuesFiles = append(a.valuesFiles, matches...)
			names = object.AppendNew(names, slices.DeleteFunc(matches, func(match string) bool { return slices.Contains(listed, match) })...)
		} else if options.Get("ignoreMissingValueFiles").IsTrue() && fs.ValidPath(name) && !a.repository.files.Exists(name) {
			a.valuesFiles = append(a.valuesFiles, name)
		} else if a.require(a.repository, s, name, written, true) {
			names = object.AppendNew(names, name)
		}
	}
	return names
}

func (a argoApplication) globValues(pattern string) []string {
	if !strings.ContainsAny(pattern, "*?[") {
		return nil
	}
	matches, _ := doublestar.Glob(a.repository.files, pattern, doublestar.WithFilesOnly(), doublestar.WithNoFollow()) // a malformed one is a missing file
	slices.SortFunc(matches, func(x, y string) int {
		return cmp.Or(slices.Compare(strings.Split(path.Dir(x), "/"), strings.Split(path.Dir(y), "/")), cmp.Compare(x, y))
	})
	return matches
}

// filePath returns the place in the repository of a file that a chart's source names, if it is there that it lies.
func (a argoApplication) filePath(s *Source, written *located.Value) (name string, visible bool) {
	unseen := func(where string) (string, bool) {
		a.approximate(written.Origin(), "was rendered without the values "+quoteURL(written.Text())+", which lie "+where)
		return "", false
	}
	if first, rest, _ := strings.Cut(written.Text(), "/"); strings.HasPrefix(first, "$") {
		for _, other := range a.written {
			if "$"+other.Get("ref").Text() != first {
				continue
			}
			if !a.repository.isLocal(other.Get("repoURL").Text()) {
				return unseen("in another repository")
			}
			a.follow(other)
			return fromRoot(a.expand(rest)), true
		}
		if !strings.Contains(first, "ARGOCD_") {
			s.broken = cmp.Or(s.broken, failureAt(written.Origin(), "no source has "+object.Quote("ref: "+first[1:])))
			return "", false
		}
	}
	switch name = a.expand(written.Text()); {
	case strings.Contains(name, "://"):
		return unseen("behind a URL")
	case s.Remote != nil && path.Clean(name) == "values.yaml":
		return "", false // the chart's defaults
	case s.Remote != nil:
		return unseen("in the remote chart")
	case path.IsAbs(name):
		return fromRoot(name), true
	}
	return path.Join(s.dir, name), true
}
