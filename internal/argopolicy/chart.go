package argopolicy

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/object"
)

// ReadChart is Read for a chart's objects. Where the chart depends on the argo-cd chart and lacks it, it reads the values given to that.
func (s *Source) ReadChart(metadata *chart.Metadata, chartFile string, values map[string]any, missing []string) {
	own := []string{chartFile}
	var retired []Setting
	if metadata.Name == ChartName && !slices.ContainsFunc(metadata.Dependencies, isArgo) {
		shipped := ParseVersion(metadata.AppVersion, "the chart's `appVersion`", s.Find(own, "appVersion"))
		s.Version, retired = cmp.Or(s.TagVersion(values, s.Inputs), shipped), s.Retired(values, metadata.Version, s.Inputs)
	}
	var absent []*Release
	for _, d := range metadata.Dependencies {
		name := cmp.Or(d.Alias, d.Name)
		if enabled, _ := object.Lookup(values, strings.Split(d.Condition, ".")...); !isArgo(d) || enabled == false {
			continue
		}
		r := &Release{Name: name, Chart: s.dependencyVersion(chartFile, d)}
		r.Lay(map[string]any{"global": values["global"]})
		r.Lay(mapAt(values, name))
		if slices.Contains(missing, d.Name) || slices.Contains(missing, name) {
			absent = append(absent, r)
			continue
		}
		s.Version = cmp.Or(s.TagVersion(r.Values, s.Inputs), s.labelledVersion(r.Chart.At), versionOfChart(r.Chart))
		retired = s.Retired(r.Values, r.Chart.Value, s.Inputs)
	}
	s.Read()
	for _, part := range s.Parts {
		if part.RBAC != nil {
			part.Retired = append(part.Retired, retired...)
		}
		if part.Name == "" && part.Settings != nil && slices.ContainsFunc(metadata.Dependencies, isArgo) {
			part.SettingsSlot = s.valuesSlot(s.Inputs, part.SettingsSlot.Owner)
		}
	}
	for _, r := range absent {
		s.AddRelease(r)
	}
}

func isArgo(d *chart.Dependency) bool { return d != nil && d.Name == ChartName }

// labelledVersion reads the label in which the argo-cd chart repeats its image's tag.
func (s *Source) labelledVersion(at object.Origin) Version {
	for _, o := range s.Objects {
		if tag := o.Labels["app.kubernetes.io/version"]; o.Name == RBACConfigMap || o.Name == SettingsConfigMap {
			return ParseVersion(tag, "the chart's image tag "+object.Quote(tag), at)
		}
	}
	return Version{}
}

// dependencyVersion returns the version that a chart asks for or, for too wide a range, the one that it has locked.
func (s *Source) dependencyVersion(chartFile string, d *chart.Dependency) Setting {
	locate := func(file, version string) Setting {
		// The chart's own version is often the same, and comes first.
		found := Setting{Key: "version", Value: version, At: s.Find([]string{file}, ChartName)}
		for _, candidate := range s.file(file).scalarsOf(version) {
			if at := (object.Origin{File: file, Line: candidate.line}); candidate.key == "version" && !strings.HasPrefix(s.Source(at), "version") {
				found.At = at
			}
		}
		return found
	}
	asked, lockFile := locate(chartFile, d.Version), path.Join(path.Dir(chartFile), "Chart.lock")
	var lock chart.Lock
	if data, err := fs.ReadFile(s.files, lockFile); err == nil && !versionOfChart(asked).Known() && yaml.Unmarshal(data, &lock) == nil {
		if i := slices.IndexFunc(lock.Dependencies, isArgo); i >= 0 {
			return locate(lockFile, lock.Dependencies[i].Version)
		}
	}
	return asked
}

// ReadValuesFile reads a file of values for the argo-cd chart, which lie under a dotted key if one is given.
func (s *Source) ReadValuesFile(name, key string) {
	r := &Release{Name: name, Chart: Setting{At: object.Origin{File: name, Line: 1}}}
	s.LayFile(r, name, r.Chart.At)
	if key != "" {
		all := r.Values
		if r.Values = mapAt(all, strings.Split(key, ".")...); r.Values == nil && all != nil {
			s.Gaps = append(s.Gaps, object.Gap{Origin: r.Chart.At, Reason: "this file has no values under " + object.Quote(key) + ", the `valuesKey` of the configuration"})
		}
	}
	s.AddRelease(r)
}
