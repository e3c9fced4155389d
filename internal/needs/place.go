package needs

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/copies"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/render/sources"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// Place is a chart, a folder of manifests or a release's file, with its accounts.
type Place struct {
	Path     string
	IsChart  bool
	Accounts []*Account

	find func(*Account) []*object.Object // the workloads that may run as one
	pods map[*Account][]container
}

// Describe names the place in a message.
func (p *Place) Describe() string {
	if p.IsChart {
		return "the chart " + object.Quote(p.Path)
	}
	return object.Quote(p.Path)
}

// Rendered returns the place that some renders make up. It knows only the workloads that are among them.
func Rendered(dir string, renders []*object.Render) *Place {
	return &Place{Path: dir, Accounts: accountsIn(renders), pods: map[*Account][]container{}, find: func(*Account) (all []*object.Object) {
		for _, r := range renders {
			all = object.AppendNew(all, slices.DeleteFunc(slices.Clone(r.Objects), func(o *object.Object) bool { return o.RunsAs == "" })...)
		}
		return all
	}}
}

// placeOf renders one of a survey's places. It is nil if some of its rules do not render.
func placeOf(s *copies.Survey, side object.Side, of *copies.Place) *Place {
	if of.Renders() == nil {
		return nil
	}
	p, files := Rendered(of.Path, of.Renders()), *s.Trees().Of(side)
	for _, c := range of.Copies() {
		i := slices.IndexFunc(p.Accounts, func(a *Account) bool { return a.Name == c.Account })
		if i < 0 && c.Form == copies.Generated {
			i, p.Accounts = len(p.Accounts), append(p.Accounts, &Account{Held: map[object.Permission]Grant{}})
		}
		if i < 0 || c.Twin != nil {
			continue
		}
		// controller-gen's roles are the program's, wherever they are bound.
		if p.Accounts[i].Copy = c; c.Form == copies.Generated {
			p.Accounts[i].takeRoles(c, of.Renders()[0])
		}
	}
	if p.IsChart = of.Form == copies.Chart; p.IsChart {
		p.find = func(a *Account) []*object.Object { return chartWorkloads(s.Change, files, p.Path, a.variant) }
		return p
	}
	p.find = func(*Account) []*object.Object { return nearbyWorkloads(s.Layout(side), files, p.Path) }
	return p
}

// chartWorkloads renders a chart once more, with its pods.
func chartWorkloads(c *render.Change, files *tree.Tree, dir string, v object.Variant) []*object.Object {
	setup := c.Setup
	setup.Needs = render.Needs{Kinds: []string{"Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Pod"}}
	setup.Values = slices.Concat(setup.Values, v.Settings)
	if u := unit.Find(files, dir); u != nil {
		if r := sources.Defaults(render.NewChange(c.Change.Change, setup), files, *u, render.Options{}); r != nil {
			return r.Objects
		}
	}
	return nil
}

// nearbyWorkloads reads those of a folder and of its neighbours: kustomizations keep roles and pods apart.
func nearbyWorkloads(layout *unit.Layout, files *tree.Tree, dir string) (workloads []*object.Object) {
	names := slices.DeleteFunc(layout.Files(path.Dir(dir)), func(name string) bool {
		return !unit.IsManifestName(name) || unit.PurposeOf(name) != unit.Deployable || strings.Contains(name, "crd")
	})
	files.Prefetch(names)
	for _, name := range names {
		if text, _ := files.ReadFile(name); strings.Contains(string(text), "serviceAccountName") {
			for _, lines := range unit.Documents(name, text) {
				if slices.ContainsFunc(lines, func(l object.Line) bool { return strings.Contains(l.Text, "serviceAccountName") }) {
					objects, _ := object.Decode(name, lines, "default") // what does not decode names no program
					workloads = append(workloads, objects...)
				}
			}
		}
	}
	return workloads
}

// container is what tells the program that runs in one.
type container struct {
	Image         string
	Command, Args []string
}

// containers returns those that run as an account.
func (p *Place) containers(a *Account) []container {
	if known, found := p.pods[a]; found {
		return known
	}
	p.pods[a] = nil
	for _, o := range p.find(a) {
		if spec := o.PodSpec().Node; o.RunsAs == a.Name && a.Name != "" && spec != nil {
			var pod struct {
				Containers []container
				Init       []container `yaml:"initContainers"`
			}
			_ = spec.Decode(&pod) // a field of the wrong type stays empty
			p.pods[a] = slices.Concat(p.pods[a], pod.Containers, pod.Init)
		}
	}
	return p.pods[a]
}

// image returns the last part of the image's name.
func (c container) image() string {
	name, _, _ := strings.Cut(c.Image, "@")
	name, _, _ = strings.Cut(path.Base(name), ":")
	return name
}

func (c container) command() string {
	if len(c.Command) == 0 {
		return ""
	}
	return path.Base(c.Command[0])
}

func (c container) hasSameImage(other container) bool { return c.Image == other.Image }

func (c container) runsSame(other container) bool {
	return c.hasSameImage(other) && c.command() == other.command()
}

var electionFlag = regexp.MustCompile(`^--?[\w-]*leader-elect(ion)?(=true)?$`)

// Elects reports whether a pod of the accounts turns leader election on by a flag.
func (p *Place) Elects(as Accounts) bool {
	return slices.ContainsFunc(as, func(a *Account) bool {
		return slices.ContainsFunc(p.containers(a), func(c container) bool {
			return slices.ContainsFunc(slices.Concat(c.Command, c.Args), electionFlag.MatchString)
		})
	})
}
