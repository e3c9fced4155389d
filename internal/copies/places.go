package copies

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/crd"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/render/sources"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// Place is where copies are written: the markers of one run of controller-gen, a chart, a folder of manifests, or a release's file.
type Place struct {
	Form Form
	Path string

	files    []string // those with roles or bindings; of a chart, those with rules
	isModule bool
	side     *side // nil for a chart that is looked at alone
	sources  *source.Set
	crds     func() crd.Index

	renders   []*object.Render
	unreached []object.Span
	copies    []*Copy
	isLoaded  bool
}

func (p *Place) key() string { return fmt.Sprint(p.Form, " ", p.Path) }

const rulesWord = "verbs"

var (
	kindOfRBAC     = regexp.MustCompile(`kind"?:\s*["']?((Cluster)?Role(Binding)?|` + serviceVersion + `)\b`)
	kindOfCSV      = regexp.MustCompile(`(?m)^kind:\s*["']?` + serviceVersion)
	kindOfWorkload = regexp.MustCompile(`(?m)^kind:\s*["']?(Deployment|DaemonSet|StatefulSet)\b`)
	releasedImage  = regexp.MustCompile(`(?m)^[\s-]*image:.*(:v?\d+\.\d+|@sha256:)`)
	releaseName    = regexp.MustCompile(`(?i)(^|[/_.-])(install|installer|bundle|releases?|dist|all-in-one)[/_.-]`)

	// snapshot matches the path of what a past release left, which nothing is to follow.
	snapshot = regexp.MustCompile(`(^|[/_.-])v?\d+[._]\d+([._]\d+|/)`)
)

// isCurrent reports whether a path may hold a copy: it is no test, example or past release, or the configuration names it.
func (s *Survey) isCurrent(name string) bool {
	for _, entry := range s.Config.Copies {
		if slices.ContainsFunc(entry.Same, func(named string) bool { return unit.Within(name, named) || unit.Within(named, name) }) {
			return true
		}
	}
	return unit.PurposeOf(name+".yaml") == unit.Deployable && !snapshot.MatchString(name)
}

// findPlaces sorts the files that have roles by chart, by folder, or each by itself.
func (d *side) findPlaces() (places []*Place) {
	layout, byKey := d.Layout(d.is), map[string]*Place{}
	add := func(form Form, at, file string) {
		p := &Place{Form: form, Path: at, side: d, sources: d.sources, crds: d.crds}
		if byKey[p.key()] == nil {
			byKey[p.key()], places = p, append(places, p)
		}
		p = byKey[p.key()]
		p.files = append(p.files, file)
	}
	names := d.named(func(name string) bool { return slices.Contains(unit.Searchable, path.Ext(name)) && d.isCurrent(name) })
	d.Announce(d.files, ".")
	d.files.Prefetch(names)
	for _, name := range names {
		text := d.text(name)
		if dir, owned := layout.Owner(name); owned {
			if bytes.Contains(text, []byte(rulesWord)) {
				add(Chart, dir, name)
			}
			continue
		}
		switch isBundle := func() bool {
			return (kindOfWorkload.Match(text) && (releaseName.MatchString(name) || releasedImage.Match(text))) ||
				(path.Base(name) == "install.yaml" && bytes.Contains(text, []byte("roleRef")))
		}; {
		case !bytes.Contains(text, []byte("Role")) && !bytes.Contains(text, []byte(serviceVersion)), !kindOfRBAC.Match(text), !layout.IsManifest(name):
		case kindOfCSV.Match(text):
			add(CSV, name, name)
		case bytes.Contains(text, []byte(rulesWord)) && isBundle():
			add(Bundle, name, name)
		case strings.Contains("/"+name, "/bundle/manifests/"): // the lesser roles of an OLM bundle
			add(Bundle, name, name)
		default:
			add(Manifests, path.Dir(name), name)
		}
	}
	return slices.DeleteFunc(places, func(p *Place) bool {
		if p.Form != Chart {
			return false
		}
		u := unit.Find(d.files, p.Path)
		p.isModule = u != nil && u.IsModule()
		return u == nil
	})
}

// mentions reports whether the place's text has a word.
func (p *Place) mentions(word string) bool {
	return slices.ContainsFunc(p.files, func(file string) bool { return bytes.Contains(p.side.text(file), []byte(word)) })
}

// isChanged reports whether the change may alter the place's rules.
func (p *Place) isChanged() bool {
	if p.Form == Chart {
		return p.side.Affects(p.side.files, p.Path)
	}
	return p.side.Diff == nil || slices.ContainsFunc(p.files, p.side.Diff.Touches)
}

// Copies reads or renders the place. It has none if that fails: nothing is known of them then.
func (p *Place) Copies() []*Copy {
	if p.isLoaded {
		return p.copies
	}
	p.isLoaded = true
	if p.Form != Chart {
		if p.renders = []*object.Render{p.side.read(p.files)}; len(p.renders[0].Failures) > 0 {
			return nil
		}
	} else if !p.take(p.outcome()) {
		return nil
	}
	p.copies = p.gather(p.side.cache)
	return p.copies
}

// take gives the place a chart's renders, and reports whether its rules are all in them.
func (p *Place) take(o *render.Outcome) bool {
	if o == nil || o.Unloadable != nil {
		return false
	}
	p.renders, p.unreached = o.Renders, o.Unreached
	return !slices.ContainsFunc(o.Defaults().Failures, func(f object.Failure) bool { return strings.Contains(p.sources.File(f.Template).Text, "Role") })
}

func (p *Place) outcome() *render.Outcome {
	d := p.side
	if tried := d.trials[p.Path]; tried != nil {
		return tried
	}
	outcomes := d.load(p.Path).Outcomes()
	if d.unedited.Affects(d.unedited.Head, p.Path) {
		return *outcomes.Of(d.is)
	}
	if o := outcomes.Head; o != nil && !p.take(o) {
		failure := cmp.Or(o.Unloadable, &append(o.Defaults().Failures, object.Failure{})[0])
		d.AddGap(object.Gap{
			Origin: failure.At, Reason: "the chart " + object.Quote(p.Path) + " may hold a copy of the changed rules, and was not compared: " + object.Quote(failure.Message),
		})
	}
	return outcomes.Head
}

// load renders a chart in every variant, and only once if the change leaves it alone.
func (s *Survey) load(dir string) render.Loaded {
	if s.charts[dir] == nil {
		c, job := s.unedited, render.Job{}
		if job.Head = unit.Find(c.Head, dir); job.Head == nil || (c.Diff != nil && c.Affects(c.Head, dir)) {
			job.Base = unit.Find(c.Base, dir)
		}
		s.charts[dir] = sources.Of(job.Current()).Load(c, job, render.Options{})
	}
	return s.charts[dir]
}

// read returns the roles and bindings of some manifests as they are written.
func (d *side) read(files []string) *object.Render {
	r := &object.Render{Variant: object.Variant{NoValues: true}}
	for _, file := range files {
		d.Announce(d.files, file)
		key := content{file, string(d.text(file))}
		objects, known := d.manifests[key]
		for _, lines := range documentsOf(key, known) {
			decoded, err := object.Decode(file, lines, "default")
			if err != nil {
				r.Failures = append(r.Failures, object.Failure{Template: file})
			}
			objects = append(objects, decoded...)
		}
		if r.Objects = append(r.Objects, objects...); !r.Failed(file) {
			d.manifests[key] = objects
		}
	}
	return r
}

// documentsOf returns those that are still to decode. A bundle's CRDs would take far longer than its roles.
func documentsOf(c content, known bool) [][]object.Line {
	if known {
		return nil
	}
	return slices.DeleteFunc(unit.Documents(c.file, []byte(c.text)), func(lines []object.Line) bool {
		return !slices.ContainsFunc(lines, func(l object.Line) bool { return strings.Contains(l.Text, "kind") && kindOfRBAC.MatchString(l.Text) })
	})
}

// surelyLacks is Lacks, without what the copy may have in a branch that was not rendered, or through a kustomization's patch.
func (c *Copy) surelyLacks(permissions ruleset.Set) ruleset.Set {
	lacking, p := c.Lacks(permissions), c.place
	for _, span := range p.unreached {
		text := strings.Join(p.sources.File(span.File).Slice(span), "\n")
		lacking = ruleset.Filter(lacking, func(q object.Permission) bool { return !strings.Contains(text, q.Resource+q.NonResourceURL) })
	}
	if len(lacking) == 0 || p.Form != Manifests {
		return lacking
	}
	d, layout := p.side, p.side.Layout(p.side.is)
	if len(d.holding("/rules/", d.named(func(name string) bool { return unit.IsManifestName(name) && d.isCurrent(name) }))) == 0 {
		return lacking
	}
	for _, role := range c.Roles {
		for _, dir := range layout.Tops(role.File, func(dir string) bool { return d.isCurrent(dir + "/") }) {
			if u := layout.KustomizationAt(dir); u != nil {
				for _, o := range cmp.Or(sources.Defaults(d.Change, d.files, *u, render.Options{}), &object.Render{}).Objects {
					if o.Template == role.File {
						lacking = beyond(lacking, ruleset.Of(o.Rules...))
					}
				}
			}
		}
	}
	return lacking
}
