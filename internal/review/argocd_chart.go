package review

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/argopolicy"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// The first three start with plain text, which Go finds many times faster than one of several beginnings.
var (
	argoConfigMap = regexp.MustCompile(`argocd-(rbac-|cmd-params-)?cm\b`)
	configMapKind = regexp.MustCompile(`kind["']?:\s*["']?ConfigMap\b`)
	argoChart     = regexp.MustCompile(`chart["']?:\s*["']?argo-cd\b`)
	spellsPolicy  = regexp.MustCompile(`(?m)policy\.|^kind: *["']?(AppProject|ArgoCD)|server\.rbac\.|users\.anonymous`)
)

// policyTemplates selects what a chart renders for Argo CD's policy.
var policyTemplates = &helm.Selection{
	Kinds: []string{"AppProject", "ArgoCD"},
	Text: func(text string) bool {
		return strings.Contains(text, "argo") && (showsArgoInstall(text) || showsArgoConfigMap(text))
	},
}

func showsArgoInstall(text string) bool {
	return strings.Contains(text, "argoproj/argocd") || argoChart.MatchString(text)
}

func showsArgoConfigMap(text string) bool {
	return configMapKind.MatchString(text) && (strings.Contains(text, "policy.csv") || argoConfigMap.MatchString(text))
}

// readChart renders both sides with the defaults and the named values. Variants are derived only where a
// template spells policy out: the argo-cd chart passes its values through, whatever they are.
func (r *policyReview) readChart(s *policySource) {
	c := &unitReview{workspace: r.workspace, config: r.configOf(s.pair), pair: s.pair, session: helm.NewSession(), selection: policyTemplates}
	derive := false
	load := func(files *tree.Tree, present bool) *version {
		if !present {
			return nil
		}
		v := c.loadForPolicy(files)
		derive = derive || (v.chart != nil && slices.ContainsFunc(v.chart.Templates, func(t *helm.Template) bool {
			text, _ := files.ReadFile(t.Path) // that of an archive is not looked into
			return path.Ext(t.Path) != ".tgz" && spellsPolicy.Match(text)
		}))
		return v
	}
	s.chart, c.before, c.after = c, load(r.base, s.Base != nil), load(r.head, s.Head != nil)
	var derived []object.Variant
	var gaps []object.Gap
	if derive {
		c.matrix = c.search(c.before, c.after)
		derived, gaps = c.derivedVariants()
	}
	s.base, s.head = readVersion(c.before, derived), readVersion(c.after, derived)
	s.head.gaps = append(s.head.gaps, gaps...)
}

// derivedVariants returns those of the matrix that render on every side, and what of head stayed unseen.
func (r *unitReview) derivedVariants() (derived []object.Variant, gaps []object.Gap) {
	failures := func(v *version, variant object.Variant) []object.Failure {
		if v == nil || v.chart == nil {
			return nil
		}
		return v.policyFailures(v.chart.Render(variant).Render)
	}
	for _, rendered := range r.matrix.Renders(0) {
		variant := rendered.Variant
		switch before, after := failures(r.before, variant), failures(r.after, variant); {
		case variant.Name != "" || variant.Size() == 0 || len(before) > 0:
		case len(after) == 0:
			derived = append(derived, variant)
		case r.before != nil:
			gaps = append(gaps, object.Gap{Origin: after[0].At, Reason: "Argo CD's policy was not compared " + variant.Describe() + ", where this line fails"})
		}
	}
	if r.after != nil && r.after.chart != nil {
		gaps = append(gaps, r.matrix.Coverage(r.after.index).Gaps...)
	}
	return derived, gaps
}

// policyFailures returns the failures of the templates that spell out one of Argo CD's objects.
func (v *version) policyFailures(rendered *object.Render) []object.Failure {
	return slices.DeleteFunc(slices.Clone(rendered.Failures), func(f object.Failure) bool { return !argoObjects.finds(v.files, f.Template) })
}

// loadForPolicy takes for variants the deployments that the repository names, and the chart's
// other values files that speak of the policy, such as values-prod.yaml. Samples under ci/ are none.
func (r *unitReview) loadForPolicy(files *tree.Tree) *version {
	u := r.pair.current()
	v := r.load(files, u, false)
	v.named = slices.DeleteFunc(v.named, func(named object.Variant) bool { return named.Sample })
	found := map[string]bool{}
	for _, side := range slices.DeleteFunc([]*tree.Tree{r.base, r.head}, func(t *tree.Tree) bool { return t == nil }) {
		// What cannot be listed holds no values.
		_ = fs.WalkDir(side, u.Path, func(name string, e fs.DirEntry, err error) error {
			if err == nil && e.IsDir() && name != u.Path && slices.Contains([]string{"templates", "charts", "crds", "ci", "tests"}, e.Name()) {
				return fs.SkipDir
			}
			if unit.IsManifestName(name) && path.Ext(name) != ".json" && name != u.File("values.yaml") && name != u.File("Chart.yaml") && argoSettings.finds(side, name) {
				found[name] = true
			}
			return nil
		})
	}
	for _, name := range sortedKeys(found) {
		if slices.ContainsFunc(v.named, func(named object.Variant) bool { return slices.Contains(named.Files, name) }) {
			continue
		}
		variant, err := r.readVariant(strings.TrimPrefix(name, u.Path+"/"), []string{name}, files)
		if v.named = append(v.named, variant); err != nil && v.unloadable == nil {
			v.unloadable = &object.Failure{Template: name, At: object.Origin{File: name, Line: 1}, Message: err.Error(), Doubtful: true}
		}
	}
	return v
}

func (s *policySource) rereadChart(files *tree.Tree) *reading {
	edited := s.chart.loadForPolicy(files)
	defer edited.close()
	var derived []object.Variant
	for _, rendered := range s.head.renders[1:] {
		if rendered.Variant.Name == "" {
			derived = append(derived, rendered.Variant)
		}
	}
	if edited.chart != nil {
		edited.chart.Supply(object.Flatten(s.chart.after.chart.MadeUp))
	}
	return readVersion(edited, derived)
}

func readVersion(v *version, derived []object.Variant) *reading {
	g := &reading{}
	if v == nil {
		return g
	}
	if g.failure = v.unloadable; v.chart == nil {
		return g
	}
	var metadata chart.Metadata
	data, _ := v.files.ReadFile(v.unit.File("Chart.yaml"))
	_ = yaml.Unmarshal(data, &metadata) // the chart has loaded
	locator, inputs := argopolicy.NewLocator(v.files), chartInputs(v)
	for _, variant := range slices.Concat([]object.Variant{{}}, v.named, derived) {
		rendered := v.chart.Render(variant).Render
		valuesFiles := slices.Clone(variant.Files)
		slices.Reverse(valuesFiles)
		source := &argopolicy.Source{Locator: locator, Unit: v.unit.Path, Variant: variant, Objects: rendered.Objects, Inputs: append(valuesFiles, inputs...)}
		source.ReadChart(&metadata, v.unit.File("Chart.yaml"), rendered.Values, v.chart.MissingDependencies)
		for _, failure := range v.policyFailures(rendered) {
			failure.Doubtful = failure.Refused // the chart means to reject these values
			source.Failure = cmp.Or(source.Failure, &failure)
		}
		g.add(source, rendered)
	}
	return g
}

// chartInputs lists the files that a chart's templates may print policy from, the strongest first.
func chartInputs(v *version) []string {
	inputs := []string{v.unit.File("values.yaml")}
	for _, t := range v.chart.Templates {
		dir, _, found := strings.Cut(t.Path, "/templates/")
		if values := path.Join(dir, "values.yaml"); found && !slices.Contains(inputs, values) {
			inputs = append(inputs, values)
		}
	}
	// What cannot be listed holds no policy.
	_ = fs.WalkDir(v.files, v.unit.Path, func(name string, _ fs.DirEntry, _ error) error {
		if path.Ext(name) == ".csv" || path.Ext(name) == ".tpl" {
			inputs = append(inputs, name)
		}
		return nil
	})
	return inputs
}
