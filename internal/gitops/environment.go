package gitops

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
	"github.com/rbacbot/rbacbot/internal/yamlfile/located"
)

// environmentFile matches, within a chart, the values of one environment. One of its groups is the name.
var environmentFile = regexp.MustCompile(`^(?:values[-._]([^/]+)|([^/]+)[-._]values|(?:values|envs?|environments|clusters)/(?:([^/]+)/values|(?:values[-._])?([^/]+)))\.ya?ml$`)

// inEnvironments returns a chart of roots once for each of its values files, since a script or a person installs it with one of them.
// Its defaults count too, unless they lack a text that each of those files gives.
func (r *repository) inEnvironments(chart *topUnit) []*topUnit {
	var units []*topUnit
	r.walkNames(chart.dir, func(file string) {
		match := environmentFile.FindStringSubmatch(strings.TrimPrefix(file, chart.dir+"/"))
		if match == nil || r.options.Ignores(file) || unit.PurposeOf(file) == unit.Illustration {
			return
		}
		name := strings.Join(match[1:], "")
		if slices.Contains([]string{"schema", "example", "sample", "lint", "ci"}, name) {
			return
		}
		source := *chart.Source
		values, failure := r.parse(file)
		if source.values = source.checkValues(values, failure); r.holds(file, "ENC[AES256_GCM,") {
			return
		}
		source.Variant.Settings = object.Flatten(source.values.Map())
		units = append(units, &topUnit{Source: &source, name: file, place: chart.place, environment: name})
	})
	defaults, _ := r.parse(path.Join(chart.dir, "values.yaml")) // loading the chart reports a fault
	if len(units) == 0 || !slices.ContainsFunc(units[0].Variant.Settings, func(s object.Setting) bool {
		isText := func(v *located.Value) bool { text, _ := v.Data().(string); return text != "" }
		return !defaults.Get(s.Path...).IsMap() && defaults.Get(s.Path...).Text() == "" &&
			!slices.ContainsFunc(units, func(u *topUnit) bool { return !isText(u.values.Get(s.Path...)) })
	}) {
		units = append(units, chart)
	}
	return units
}
