package review

import (
	"bytes"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/argopolicy"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// scan tests a text by some plain words first, and only then by a pattern.
type scan struct {
	words   []string
	pattern *regexp.Regexp
}

func (s scan) matches(data []byte) bool {
	data = unit.Text(data)
	for _, word := range s.words {
		for rest := data; ; {
			i := bytes.Index(rest, []byte(word))
			if i < 0 {
				break
			}
			line, _, _ := bytes.Cut(rest[bytes.LastIndexByte(rest[:i], '\n')+1:], []byte("\n"))
			if s.pattern.Match(line) {
				return true
			}
			_, rest, _ = bytes.Cut(rest[i:], []byte("\n"))
		}
	}
	return false
}

func (s scan) finds(files *tree.Tree, name string) bool {
	data, _ := files.ReadFile(name) // a folder, or a file that this tree lacks, holds nothing
	return s.matches(data)
}

var (
	// argoObjects finds Argo CD's ConfigMaps and resources, its image, its chart and its upstream manifests.
	argoObjects = scan{[]string{"argocd-rbac-cm", "argocd-cm", "AppProject", "ArgoCD", "argoproj/argocd", "argo-cd"}, regexp.MustCompile(
		`^[^#]*(argocd-(rbac-|cmd-params-)?cm\b|kind["']?:\s*["']?(AppProject|ArgoCD)\b|argoproj/argo(cd|-cd[/.])|(\bchart|\bname)["']?:\s*["']?argo-cd(["',}\s]|$)|oci://.*/argo-cd\b)`)}

	// argoSettings finds what a values file, a patch or a CSV file says of the policy.
	argoSettings = scan{[]string{"policy.", "server.rbac.", "exec.enabled", "users.anonymous", "server.disable.auth", "proj:", "role:", "allow", "deny"}, regexp.MustCompile(
		`policy\.(\S*csv|default|matchMode)|server\.rbac\.|exec\.enabled|users\.anonymous|server\.disable\.auth|^[\s"'-]*(value: *["']?)?[pg] *,`)}
)

// jobs lists the units to review, and then Argo CD's policy if there is any sign that it is concerned.
func (w *workspace) jobs() []pair {
	pairs := w.pairs()
	if name, concerned := w.concernsPolicy(pairs); concerned {
		pairs = append(pairs, pair{Head: &unit.Unit{Path: path.Dir(name), Kind: unit.Manifests}, Job: policyJob})
	}
	return pairs
}

// concernsPolicy scans the changed files and the charts among the pairs. It parses nothing but kustomizations.
func (w *workspace) concernsPolicy(pairs []pair) (file string, concerned bool) {
	base, head := w.layouts()
	var names []string
	if w.diff != nil {
		names = w.diff.Files
	} else {
		for _, root := range w.paths {
			names = append(names, head.Files(root)...)
		}
	}
	for _, name := range names {
		if w.isDeclaredValues(name) || head.showsPolicy(name) || base.showsPolicy(name) {
			return name, true
		}
	}
	for _, p := range pairs {
		if u := p.current(); u.Kind == unit.Chart && w.mayChangePolicy(u.Path) && (chartShowsPolicy(w.head, p.Head) || (w.diff != nil && chartShowsPolicy(w.base, p.Base))) {
			return u.File("Chart.yaml"), true
		}
	}
	return "", false
}

func (w *workspace) isDeclaredValues(name string) bool {
	for _, in := range w.config.ArgoCD.Instances {
		if in.ValuesFile == name {
			return true
		}
	}
	return false
}

// showsPolicy judges a file. One of a chart counts only as values that a release from elsewhere may name.
func (l *layout) showsPolicy(name string) bool {
	if !unit.IsManifestName(name) && path.Ext(name) != ".csv" && path.Ext(name) != ".env" && path.Base(name) != "Kustomization" {
		return false
	}
	if _, owned := l.Owner(name); owned || !l.files.Exists(name) {
		return false
	}
	// Values may do no more than set an image's tag.
	if argoObjects.finds(l.files, name) || argoSettings.finds(l.files, name) || (strings.Contains(name, "argo") && strings.Contains(name, "values")) {
		return true
	}
	return slices.Contains(unit.KustomizationNames, path.Base(name)) &&
		slices.ContainsFunc(l.Inputs(unit.Unit{Sources: []string{path.Dir(name)}}), func(input string) bool { return argoObjects.finds(l.files, input) })
}

func chartShowsPolicy(files *tree.Tree, u *unit.Unit) (shows bool) {
	if u == nil {
		return false
	}
	// What cannot be listed shows nothing.
	_ = fs.WalkDir(files, u.Path, func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case e.IsDir() && slices.Contains([]string{"crds", "files", "dashboards", "ci"}, e.Name()) && name != u.Path:
			return fs.SkipDir
		case !e.IsDir() && slices.Contains(mentionable, path.Ext(name)) && argoObjects.finds(files, name):
			shows = true
			return fs.SkipAll
		}
		return nil
	})
	return shows
}

var (
	rbacOnly = regexp.MustCompile(`(?m)^kind: *["']?((Cluster)?Role(Binding)?|ServiceAccount)\b`)
	anyKind  = regexp.MustCompile(`(?m)^(kind:|\{\{.*\bdefine\b)`)
)

// mayChangePolicy is false for a change to a chart that touches only Kubernetes RBAC templates, prose and the release notes.
func (w *workspace) mayChangePolicy(dir string) bool {
	if w.diff == nil {
		return true
	}
	inert := func(name string) bool {
		for _, files := range []*tree.Tree{w.base, w.head} {
			data, _ := files.ReadFile(name) // a file that one side lacks is empty there
			if kinds := len(anyKind.FindAll(data, -1)); len(data) > 0 && (kinds == 0 || kinds != len(rbacOnly.FindAll(data, -1))) {
				return false
			}
		}
		return strings.Contains("/"+name, "/templates/")
	}
	var own []string
	for _, name := range w.diff.Files {
		switch {
		case path.Ext(name) == ".md", unit.Within(name, dir) && inert(name):
		case name == path.Join(dir, "Chart.yaml") && w.sameBut(name, releaseNotes):
		case name == path.Join(dir, "values.yaml") && isArgoChart(w.head, dir) && w.sameBut(name, otherComponents):
		default:
			own = append(own, name)
		}
	}
	for _, valuesFiles := range w.config.Unit(dir).Variants {
		if slices.ContainsFunc(valuesFiles, w.diff.Touches) {
			return true
		}
	}
	return unit.Affected(w.head, dir, own) || unit.Affected(w.base, dir, own)
}

// sameBut reports whether both sides agree in a YAML file, but for what lies under some of its top-level keys.
func (w *workspace) sameBut(name string, keys []string) bool {
	rest := func(files *tree.Tree) []string {
		data, _ := files.ReadFile(name) // a file that one side lacks is empty there
		skipped := false
		return slices.DeleteFunc(tree.Lines(data), func(line string) bool {
			if key, _, _ := strings.Cut(line, ":"); line != "" && !strings.ContainsAny(line[:1], " #-") {
				skipped = slices.Contains(keys, key)
			}
			return skipped && !strings.Contains(line, " &") // an anchor reaches further
		})
	}
	return slices.Equal(rest(w.base), rest(w.head))
}

func isArgoChart(files *tree.Tree, dir string) bool {
	data, _ := files.ReadFile(path.Join(dir, "Chart.yaml")) // a chart that head lacks is none
	return slices.Contains(tree.Lines(data), "name: "+argopolicy.ChartName)
}

var (
	// releaseNotes are the keys of Chart.yaml that every release changes.
	releaseNotes = []string{"version", "annotations"}

	// otherComponents are the keys of the argo-cd chart's values that configure something other than its server.
	otherComponents = []string{"controller", "dex", "redis", "redis-ha", "redisSecretInit", "repoServer", "applicationSet", "notifications", "commitServer"}
)
