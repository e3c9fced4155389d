package argopolicy

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"
	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/object"
)

// ChartName is the name of Argo CD's own chart.
const ChartName = "argo-cd"

// Release is the argo-cd chart, deployed from outside the repository.
type Release struct {
	Name   string
	Owner  object.ID
	Chart  Setting // its version, or a range
	Values map[string]any
	Files  []string // of values, the strongest first
}

// Lay puts values over those that the release has.
func (r *Release) Lay(values map[string]any) {
	r.Values = object.Overlay(r.Values, object.Flatten(values))
}

// LayFile lays a values file over the release. One that cannot be read is a gap at the line that names it.
func (s *Source) LayFile(r *Release, name string, at object.Origin) {
	data, err := fs.ReadFile(s.files, name)
	if err != nil {
		s.Gaps = append(s.Gaps, object.Gap{Origin: at, Reason: object.Quote(name) + " is not in the repository, so what it says of Argo CD's policy was not reviewed"})
		return
	}
	r.Files, s.Inputs = slices.Insert(r.Files, 0, name), append(s.Inputs, name)
	s.layText(r, data, object.Origin{File: name, Line: 1})
}

func (s *Source) layText(r *Release, data []byte, at object.Origin) {
	var values map[string]any
	if err := yaml.Unmarshal(data, &values); err != nil {
		s.Failure = &object.Failure{Template: at.File, At: at, Message: "the values for Argo CD's chart are not valid YAML: " + err.Error()}
	}
	r.Lay(values)
}

// AddRelease adds the part that the chart would make of the release's values.
func (s *Source) AddRelease(r *Release) {
	files := slices.Concat(r.Files, s.Inputs)
	in := s.add(&Instance{Name: "release " + r.Name, Version: cmp.Or(s.TagVersion(r.Values, files), versionOfChart(r.Chart))})
	section := func(path ...string) Settings {
		table := mapAt(r.Values, path...)
		if table["create"] == false {
			return nil
		}
		settings := Settings{}
		for key, value := range table {
			if bearsOnAccess(key) {
				found := s.Setting(files, key, text(value))
				found.At, found.Owner = cmp.Or(found.At, s.Find(files, key), r.Chart.At), r.Owner
				settings[key] = found
			}
		}
		return settings
	}
	in.RBAC, in.Settings, in.Params = section("configs", "rbac"), section("configs", "cm"), section("configs", "params")
	in.SettingsSlot = s.valuesSlot(files, r.Owner)
	if in.Retired = s.Retired(r.Values, r.Chart.Value, files); len(in.Retired) == 0 {
		for former, settings := range map[string]Settings{"rbacConfig": in.RBAC, "config": in.Settings} {
			for key, setting := range section("server", former) {
				if settings != nil {
					settings[key] = setting
				}
			}
		}
	}
}

// valuesSlot returns the place for a key of `configs.cm`: the line below `cm:`, or else a new `cm:` above `rbac:`.
func (s *Source) valuesSlot(files []string, owner object.ID) Setting {
	at := s.Setting(files, "cm", "").At
	if strings.TrimSpace(s.Source(at)) != "cm:" {
		return Setting{Key: "cm", At: s.Setting(files, "rbac", "").At, Owner: owner}
	}
	at.Line++
	for strings.HasPrefix(strings.TrimSpace(s.Source(at)), "#") {
		at.Line++
	}
	return Setting{At: at, Owner: owner}
}

func mapAt(values map[string]any, path ...string) map[string]any {
	value, _ := object.Lookup(values, path...)
	table, _ := value.(map[string]any)
	return table
}

// Retired returns the values that bear on access and that the chart has not read since 6.0.0.
func (s *Source) Retired(values map[string]any, chart string, files []string) []Setting {
	var retired []Setting
	for _, key := range []string{"config", "rbacConfig"} {
		if !slices.ContainsFunc(object.SortedKeys(mapAt(values, "server", key)), bearsOnAccess) {
			continue
		}
		if oldest, _ := chartsIn(chart); oldest != nil && oldest.Major() >= 6 {
			retired = append(retired, s.Setting(files, key, ""))
		}
	}
	return retired
}

// TagVersion returns the version that a chart's values give Argo CD's image.
func (s *Source) TagVersion(values map[string]any, files []string) Version {
	for _, section := range []string{"server", "global"} {
		if tag := text(mapAt(values, section, "image")["tag"]); tag != "" {
			return ParseVersion(tag, "the image tag "+object.Quote(tag), s.Setting(files, "tag", tag).At)
		}
	}
	return Version{}
}

type applicationSource struct {
	Chart, RepoURL, TargetRevision string
	Helm                           struct {
		ValueFiles   []string
		Values       string
		ValuesObject map[string]any
		Parameters   []struct{ Name, Value string }
	}
}

func (s *Source) readApplication(o *object.Object) {
	spec := decode[struct {
		Spec struct {
			Source  applicationSource
			Sources []applicationSource
		}
	}](o).Spec
	for _, source := range append(spec.Sources, spec.Source) {
		if source.Chart != ChartName && (!strings.HasPrefix(source.RepoURL, "oci://") || path.Base(source.RepoURL) != ChartName) {
			continue
		}
		own := append([]string{o.Template}, s.Inputs...)
		r := &Release{Name: o.Name, Owner: o.ID, Chart: s.Setting(own, "targetRevision", source.TargetRevision)}
		for _, file := range source.Helm.ValueFiles {
			// A file with no `$ref/` before it lies in the chart.
			if _, name, _ := strings.Cut(file, "/"); strings.HasPrefix(file, "$") {
				s.LayFile(r, path.Clean(name), s.Find(own, file))
			}
		}
		if r.Files = slices.Insert(r.Files, 0, o.Template); source.Helm.ValuesObject == nil {
			s.layText(r, []byte(source.Helm.Values), cmp.Or(s.Find(own, "values:"), r.Chart.At))
		}
		r.Lay(source.Helm.ValuesObject)
		for _, parameter := range source.Helm.Parameters {
			values, _ := strvals.ParseLiteral(parameter.Name + "=" + parameter.Value) // a name that Helm refuses sets nothing
			r.Lay(values)
		}
		s.AddRelease(r)
	}
}

type reference struct{ Kind, Name, ValuesKey string }

func (s *Source) referent(ref reference) *object.Object {
	for _, o := range s.Objects {
		// Kustomize adds a hash to the name of what it generates.
		if o.Kind == ref.Kind && (o.Name == ref.Name || strings.HasPrefix(o.Name, ref.Name+"-") && len(o.Name) == len(ref.Name)+11) {
			return o
		}
	}
	return nil
}

func (s *Source) readHelmRelease(o *object.Object) {
	spec := decode[struct {
		Spec struct {
			Chart struct {
				Spec struct{ Chart, Version string }
			}
			ChartRef   reference
			Values     map[string]any
			ValuesFrom []reference
		}
	}](o).Spec
	chart, key, version := spec.Chart.Spec.Chart, "version", spec.Chart.Spec.Version
	if repository := s.referent(spec.ChartRef); repository != nil {
		oci := decode[struct {
			Spec struct {
				URL string
				Ref struct{ Tag string }
			}
		}](repository).Spec
		chart, key, version = path.Base(oci.URL), "tag", oci.Ref.Tag
	}
	if cmp.Or(chart, spec.ChartRef.Name) != ChartName {
		return
	}
	r := &Release{Name: o.Name, Owner: o.ID, Chart: s.Setting(append([]string{o.Template}, s.Inputs...), key, version)}
	for _, ref := range spec.ValuesFrom {
		at := cmp.Or(s.Find([]string{o.Template}, "valuesFrom"), o.Root().Origin())
		if holder := s.referent(ref); holder != nil && ref.Kind == "ConfigMap" {
			s.layText(r, []byte(decode[struct{ Data map[string]string }](holder).Data[cmp.Or(ref.ValuesKey, "values.yaml")]), at)
		} else {
			s.Gaps = append(s.Gaps, object.Gap{Origin: at, Reason: "the values in " + ref.Kind + " " + object.Quote(ref.Name) + " were not read, and may change Argo CD's policy"})
		}
	}
	r.Lay(spec.Values)
	s.AddRelease(r)
}
