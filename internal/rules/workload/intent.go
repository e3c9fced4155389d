package workload

import (
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// difference is what sets two scenes apart.
type difference struct {
	other   *scene
	paths   [][]string
	cluster int // of its APIs, its version and the release's namespace
}

func (d difference) size() int { return len(d.paths) + d.cluster }

func differ(s, other *scene) difference {
	d, a, b := difference{other: other}, s.Variant, other.Variant
	for _, setting := range slices.Concat(a.Settings, b.Settings) {
		if !reflect.DeepEqual(s.value(setting.Path), other.value(setting.Path)) && !slices.ContainsFunc(d.paths, func(path []string) bool { return slices.Equal(path, setting.Path) }) {
			d.paths = append(d.paths, setting.Path)
		}
	}
	for _, differs := range []bool{!slices.Equal(a.APIVersions, b.APIVersions), a.KubeVersion != b.KubeVersion, a.Namespace != b.Namespace} {
		if differs {
			d.cluster++
		}
	}
	return d
}

func (s *scene) value(path []string) any {
	value, _ := object.Lookup(s.Values, path...)
	return value
}

// nearest returns how a scene differs from those nearest to it among some: the likely causes of what it lacks.
func (s *scene) nearest(among []*scene) (nearest []difference) {
	for _, other := range among {
		switch d := differ(s, other); {
		case len(nearest) == 0 || d.size() < nearest[0].size():
			nearest = []difference{d}
		case d.size() == nearest[0].size():
			nearest = append(nearest, d)
		}
	}
	return nearest
}

// handedOver reports whether a tie fails in a scene because the user is to provide the object, or the cluster has it already.
func (s *scene) handedOver(t *tie) bool {
	return s.Failed(t.Template) || slices.ContainsFunc(s.nearest(t.holds), func(d difference) bool {
		return slices.ContainsFunc(d.paths, rbac.HandsOver) || len(d.other.Variant.Forced) > 0 || d.other.Variant.Upgrade != s.Variant.Upgrade
	})
}

// offByMadeUp reports whether a tie fails because a made-up text replaces one of a few that the chart knows, as in `kind=example`.
func (s *scene) offByMadeUp(t *tie) bool {
	return slices.ContainsFunc(s.nearest(t.holds), func(d difference) bool {
		return slices.ContainsFunc(d.paths, func(path []string) bool {
			usual, _ := d.other.value(path).(string)
			return usual != "" && s.isDerived() && (s.value(path) == object.Placeholder || s.value(path) == "" || s.value(path) == nil)
		})
	})
}

// naming is the value that gives a name.
type naming struct {
	given    bool // there is such a value
	existing bool // it asks for an object that exists
	creates  any  // its sibling `create`, if it has one
	usual    bool // it also holds the name where the tie holds, and so is no mere override
}

// isOwn reports whether the value names the chart's own object, and none of the user's.
func (n naming) isOwn() bool {
	return !n.existing && (n.creates == true || (n.creates == nil && n.usual))
}

// namedBy looks for a name among the values that break a tie.
func (s *scene) namedBy(t *tie, name string) naming {
	for _, d := range s.nearest(t.holds) {
		for _, path := range d.paths {
			if text, _ := s.value(path).(string); text != "" && (text == name || (text == object.Placeholder && strings.Contains(name, text) && !isReleaseName(path))) {
				before, _ := d.other.value(path).(string)
				return naming{given: true, existing: rbac.HandsOver(path), creates: s.value(append(slices.Clip(path[:len(path)-1]), "create")), usual: before != ""}
			}
		}
	}
	return naming{}
}

// isReleaseName reports whether a value renames the whole release, as `fullnameOverride` does.
func isReleaseName(path []string) bool {
	return strings.HasSuffix(strings.ToLower(path[len(path)-1]), "nameoverride")
}

// leavesToUser reports whether the values give a mention its name, or switch off something of the chart's RBAC. It
// serves where no render shows what the chart would create otherwise.
func (c *checker) leavesToUser(s *scene, m rbac.Mention) bool {
	isComputed := c.isComputed(m.Name()) || m.Name().Origin().File != m.Template
	return slices.ContainsFunc(object.Flatten(s.Values), func(v object.Setting) bool {
		return (isComputed && v.Value == m.Of.Name) || (v.Value == false && rbac.HandsOver(v.Path))
	})
}

// isOwnName reports whether a chart made a name from that of its release or its own.
func (c *checker) isOwnName(s *scene, m rbac.Mention) bool {
	return c.Unit.TakesValues() && s.Variant.Deployment == nil && c.isWhole(s) &&
		(strings.HasPrefix(m.Of.Name, "release-") || strings.HasPrefix(m.Of.Name+"-", c.Unit.Name+"-")) && !c.leavesToUser(s, m)
}

// resembles reports whether two names may be meant for the same: one extends the other, or is a slip of it.
func resembles(a, b string) bool {
	extends := func(long, short string) bool {
		return strings.HasPrefix(long, short+"-") || strings.HasSuffix(long, "-"+short)
	}
	return a == b || extends(a, b) || extends(b, a) || stem(a) == stem(b) || isSlip(a, b)
}

// isSlip reports whether two names differ by a letter or two. Names that differ in a number are a series.
func isSlip(a, b string) bool {
	return a != b && min(len(a), len(b)) > 3 && !strings.ContainsAny(a+b, "0123456789") && levenshtein.ComputeDistance(a, b) <= min(2, len(a)/4)
}

// stem returns a name without a suffix that only repeats its kind.
func stem(name string) string {
	for _, suffix := range []string{"-sa", "-serviceaccount", "-service-account", "-account", "-clusterrolebinding", "-rolebinding", "-binding", "-clusterrole", "-cluster-role", "-role"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return name
}

// isGuess reports whether a name or a namespace is not what the cluster will get: a variable, or what stood in for a missing helper.
func (c *checker) isGuess(s *scene, id object.ID) bool {
	text := id.Namespace + " " + id.Name
	return strings.ContainsAny(text, "${<") || (c.Unit.TakesValues() && c.Incomplete && strings.Contains(text, object.Placeholder+"-")) ||
		(c.Unit.TakesValues() && !rbac.MadeUp(s.Variant, text) && (id.Name == object.Placeholder || id.Namespace == object.Placeholder))
}

// isAnywhere reports whether an object goes to a namespace that whoever installs it chooses, so that we only assume `default`.
func (c *checker) isAnywhere(s *scene, m rbac.Mention) bool {
	if m.Of.Namespace != "default" || s.Variant.Deployment != nil {
		return false
	}
	return m.Namespace().Node == nil || (c.Unit.HasReleaseNamespace() && c.isComputed(m.Namespace()))
}

// written returns a name as its manifest has it. A kustomization adds its prefix to that, but not to a reference that finds nothing.
func (c *checker) written(m rbac.Mention) string {
	if c.Unit.TakesValues() {
		return m.Of.Name
	}
	if parts := nameAssignment.FindStringSubmatch(c.line(m.Name().Origin())); parts != nil && strings.Contains(m.Of.Name, strings.Trim(parts[2], `"'`)) {
		return strings.Trim(parts[2], `"'`)
	}
	return m.Of.Name
}

// unlisted returns the file beside a kustomization's manifest that defines what that names, and that the build leaves out.
func (c *checker) unlisted(s *scene, m rbac.Mention) string {
	if !c.Unit.Kind.IsOverlaid() || !c.isWhole(s) {
		return ""
	}
	names, _ := fs.Glob(c.Files, path.Join(path.Dir(m.Template), "*.y*ml")) // a folder with an odd name has none
	for _, name := range names {
		text := c.sources.File(name).Text
		if !strings.Contains(text, m.Of.Name) || slices.ContainsFunc(s.Objects, func(o *object.Object) bool { return o.Template == name }) {
			continue
		}
		for _, lines := range unit.Documents(name, []byte(text)) {
			// A patch that deletes the object names it too.
			if found, _ := object.Decode(name, lines, ""); len(found) == 1 && found[0].Kind == m.Of.Kind && found[0].Name == m.Of.Name &&
				!strings.Contains(text, "$patch") && !c.isElsewhere(m.Of) {
				return name
			}
		}
	}
	return ""
}

func (c *checker) line(at object.Origin) string { return c.sources.File(at.File).Line(at.Line) }

func (c *checker) isComputed(field object.Node) bool {
	return strings.Contains(c.line(field.Origin()), "{{")
}
