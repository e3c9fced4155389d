package gitops

import (
	"path"
	"strings"

	"github.com/rbacbot/rbacbot/internal/yamlfile/located"
)

// noteEmbedded looks for Applications in the values of a chart that is not in the repository, such as
// Argo CD's own argocd-apps. They cannot be followed, so what they name counts as reached.
func (w *walk) noteEmbedded(e *entry, s *Source) {
	var visit func(v *located.Value)
	visit = func(v *located.Value) {
		if url := v.Get("repoURL").Text(); url != "" && v.Get("path") != nil && w.isLocal(url) {
			e.openFolders, e.openNames = append(e.openFolders, fixedFolder(v.Get("path").Text())), append(e.openNames, "*")
		}
		for _, key := range v.Keys() {
			visit(v.Get(key))
		}
		for _, item := range v.List() {
			visit(item)
		}
	}
	if s.Remote != nil {
		visit(s.values)
	} else if s.Kind == Helm && s.dir != "" && w.holds(path.Join(s.dir, "Chart.yaml"), "argo") {
		chart, _ := w.parse(path.Join(s.dir, "Chart.yaml")) // loading the chart reports a fault
		for _, dependency := range chart.Get("dependencies").List() {
			if name := dependency.Get("name").Text(); name == "argocd-apps" || name == "argo-cd" {
				defaults, _ := w.parse(path.Join(s.dir, "values.yaml"))
				visit(located.Merge(defaults, s.values))
			}
		}
	}
}

// fixedFolder returns the folder in which a path lies whatever its template gives.
func fixedFolder(written string) string {
	if start, _, isTemplate := strings.Cut(written, "{{"); isTemplate {
		return path.Dir(fromRoot(start + "*"))
	}
	return fromRoot(written)
}
