package review

import (
	"maps"
	"slices"

	"github.com/rbacbot/rbacbot/internal/gitops"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm"
)

// maxSuspects limits the changed values of one deployment that are taken back in turn, to see which does what.
const maxSuspects = 32

// cause is a changed line that makes an unchanged one render differently.
type cause struct {
	object.Origin
	inBase bool
}

func (r *unitReview) deploymentOf(key string) *deployment {
	if i := slices.IndexFunc(r.deployments, func(d *deployment) bool { return d.current().Key == key }); i >= 0 {
		return r.deployments[i]
	}
	return nil
}

// valueBehind returns the line of the changed value that turns an unchanged line of a deployment's chart on or off, or alters it.
func (r *unitReview) valueBehind(key string, at object.Origin, inBase bool) (cause, bool) {
	d := r.deploymentOf(key)
	if d == nil || r.diff == nil || r.diff.Changed(at, inBase) {
		return cause{}, false
	}
	if d.causes == nil {
		d.causes = map[object.Origin]cause{}
		base, head := sourcesOf(d.sides[baseSide]), sourcesOf(d.sides[headSide])
		for i := range min(len(base), len(head)) {
			if base[i].Kind == gitops.Helm && head[i].Kind == gitops.Helm {
				r.blameValues(d.causes, base[i], head[i])
			}
		}
	}
	if inBase {
		at = r.diff.InHead(at)
	}
	found, isKnown := d.causes[at]
	return found, isKnown
}

// blameValues renders head with each changed value taken back, and notes the lines that then differ.
func (r *unitReview) blameValues(causes map[object.Origin]cause, base, head *gitops.Source) {
	before := givenSettings(base)
	suspects := changedPaths(before, givenSettings(head))
	if len(suspects) == 0 {
		return
	}
	chart, err := r.session.Load(r.head, r.chartAt(head), head.Chart)
	if err != nil {
		return // the deployment's own render says why
	}
	defer chart.Close()
	actual := printedLines(chart.Render(head.Variant))
	for _, path := range suspects[:min(len(suspects), maxSuspects)] {
		below := func(s object.Setting) bool { return object.HasPrefix(s.Path, path) }
		reverted := head.Variant
		reverted.Settings = slices.DeleteFunc(slices.Clone(reverted.Settings), below)
		if i := slices.IndexFunc(before, below); i >= 0 {
			reverted = reverted.With(before[i])
		} else if head.Chart.Values != nil {
			reverted = reverted.With(object.Setting{Path: path})
		}
		line, found := r.lineOfValue(base, head, path)
		without := printedLines(chart.Render(reverted))
		for _, lines := range []map[object.Origin]string{actual, without} {
			for at := range lines {
				if _, blamed := causes[at]; found && !blamed && actual[at] != without[at] {
					causes[at] = line
				}
			}
		}
	}
}

// givenSettings returns all values that a root gives a chart, those that stand in for its defaults included.
func givenSettings(s *gitops.Source) []object.Setting {
	if s.Chart.Values == nil {
		return s.Variant.Settings
	}
	return object.Flatten(object.Overlay(s.Chart.Values, s.Variant.Settings))
}

// lineOfValue returns the changed line that sets a value in head, or that did in the base.
func (r *unitReview) lineOfValue(base, head *gitops.Source, path []string) (cause, bool) {
	now, isSet := head.ValuesAt(path)
	if isSet && r.diff.Changed(now, false) {
		return cause{now, false}, true
	}
	if before, wasSet := base.ValuesAt(path); wasSet && r.diff.Changed(before, true) {
		return cause{before, true}, true
	}
	// An item was added to a list, whose key is the value's line.
	for _, hunk := range r.diff.Hunks(now.File) {
		if isSet && hunk.Head.Line > now.Line && hunk.Head.EndLine >= hunk.Head.Line {
			return cause{Origin: hunk.Head.Start()}, true
		}
	}
	return cause{}, false
}

// changedPaths lists the values that two sides set differently, sorted.
func changedPaths(base, head []object.Setting) [][]string {
	count, paths := map[string]int{}, map[string][]string{}
	for _, s := range slices.Concat(base, head) {
		count[s.Key()]++
	}
	for _, s := range slices.Concat(base, head) {
		if count[s.Key()] == 1 {
			paths[s.Name()] = s.Path
		}
	}
	return slices.SortedFunc(maps.Values(paths), slices.Compare)
}

// printedLines returns what each source line prints into RBAC objects.
func printedLines(result *helm.Result) map[object.Origin]string {
	printed := map[object.Origin][]byte{}
	for _, o := range result.Objects {
		for _, line := range o.Lines {
			if o.IsRBAC() {
				printed[line.Origin] = append(printed[line.Origin], line.Text+"\n"...)
			}
		}
	}
	texts := make(map[object.Origin]string, len(printed))
	for at, text := range printed {
		texts[at] = string(text)
	}
	return texts
}

// rootCauses returns the changed lines of a deployment's root, and of the kustomizations that it builds; or else of its other inputs.
func (r *unitReview) rootCauses(key string) []object.Span {
	d := r.deploymentOf(key)
	if d == nil || r.diff == nil || d.sides[headSide] == nil {
		return nil
	}
	own := d.sides[headSide]
	var lines []object.Origin
	for _, source := range own.Sources {
		lines = append(lines, source.At)
	}
	for _, line := range own.Root.Lines {
		lines = append(lines, line.Origin)
	}
	var spans []object.Span
	if i := slices.IndexFunc(lines, func(at object.Origin) bool { return r.diff.Changed(at, false) }); i >= 0 {
		spans = append(spans, lines[i].Span())
	}
	for _, source := range own.Sources {
		if source.Kind == gitops.Kustomize {
			spans = append(spans, r.changedKustomizations(source.Path)...)
		}
	}
	if len(spans) == 0 {
		return r.changedInputs(own)
	}
	return spans
}

// changedInputs returns the first changed lines of the files that a deployment reads, or else those of the nearest root above it.
func (r *unitReview) changedInputs(d *gitops.Deployment) (spans []object.Span) {
	for _, name := range r.diff.Files {
		if !d.Reads(name) || !r.head.Exists(name) {
			continue
		}
		if hunks := r.diff.Hunks(name); len(hunks) > 0 {
			spans = append(spans, hunks[0].Head.Start().Span())
		}
	}
	if len(spans) == 0 && d.Parent != nil {
		_, head := r.layouts()
		return r.changedInputs(head.deployed.head.Deployment(d.Parent.Key))
	}
	return spans
}
