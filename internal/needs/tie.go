package needs

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/gocode"
	"github.com/rbacbot/rbacbot/internal/object"
)

// Tie says that a program runs as some accounts of a place.
type Tie struct {
	Program  string // its folder
	Accounts Accounts
	By       Evidence
}

// Evidence is what shows a tie.
type Evidence string

// The kinds of evidence, the strongest first.
const (
	ByConfiguration Evidence = "configuration"
	ByCommand       Evidence = "command"
	ByImage         Evidence = "image"
	ByMarkers       Evidence = "markers"
	ByCalls         Evidence = "calls"
)

// candidate is a program, with what it is known to have needed so far.
type candidate struct {
	*gocode.Program
	wants   []gocode.Need // one for each permission, of its certain needs and of its markers
	marked  bool
	touches sets.Set[string] // the resources of these, and of its other needs
}

func newCandidate(p *gocode.Program, marked []object.Permission) *candidate {
	c := &candidate{Program: p, marked: len(marked) > 0, touches: sets.Set[string]{}}
	seen := sets.Set[object.Permission]{}
	want := func(n gocode.Need, verb string) {
		if n.Verbs = []string{verb}; !seen.Has(n.Permission(verb)) {
			seen.Insert(n.Permission(verb))
			c.wants = append(c.wants, n)
		}
	}
	for _, n := range p.Needs {
		c.touches.Insert(n.Resource)
		for _, verb := range n.Verbs {
			if n.Certain && n.Why != gocode.Owner && n.Why != gocode.ElectionByFlag && n.Why != gocode.Grant {
				want(n, verb)
			}
		}
	}
	for _, p := range marked {
		resource, subresource, _ := strings.Cut(p.Resource, "/")
		if c.touches.Insert(resource); resource != "" {
			want(gocode.Need{Target: gocode.Target{Group: p.APIGroup, HasGroup: true, Resource: resource, Subresource: subresource}, Why: gocode.Grant, ForSomeNames: true}, p.Verb)
		}
	}
	return c
}

// met counts the candidate's wants that some accounts meet.
func (c *candidate) met(as Accounts) (count int) {
	for _, n := range c.wants {
		if len(as.Lack(n)) == 0 {
			count++
		}
	}
	return count
}

// Nearly every controller has these, so they tell none from another.
var commonplace = sets.New("", "events", "leases", "tokenreviews", "subjectaccessreviews")

// fits reports whether an account has two thirds of what the program needs, and the program touches half of what the account has.
func (c *candidate) fits(a *Account) bool {
	resources := sets.Set[string]{}
	for p := range a.Held {
		resource, _, _ := strings.Cut(p.Resource, "/")
		resources.Insert(resource)
	}
	resources = resources.Difference(commonplace)
	shared := len(resources.Intersection(c.touches))
	return shared > 0 && 2*shared >= len(resources) && 3*c.met(Accounts{a}) >= 2*len(c.wants) && len(c.wants) > 0
}

var majorVersion = regexp.MustCompile(`/v\d+$`)

// isCalled reports whether an image or a command has the name of the program's folder or, for its only program, of its module.
func (c *candidate) isCalled(name string) bool {
	dir, module := c.Dir, path.Base(majorVersion.ReplaceAllString(c.Module, ""))
	if path.Base(dir) == "cmd" {
		dir = path.Dir(dir)
	}
	own := path.Base(dir)
	if dir == c.ModuleDir {
		own = module
	}
	return name == own || strings.HasSuffix(name, "-"+own)
}

// ties finds the accounts of each program.
func (p *Place) ties(candidates []*candidate, settings *config.Config) (ties []Tie) {
	var free []*candidate
	taken := map[*Account]bool{}
	for _, c := range candidates {
		entry, isStated := settings.Program(c.Dir)
		if !isStated {
			free = append(free, c)
		} else if as := slices.DeleteFunc(slices.Clone(p.Accounts), func(a *Account) bool { return !entry.RunsAs(a.Name) }); len(as) > 0 {
			ties = append(ties, Tie{c.Dir, as, ByConfiguration})
			for _, a := range as {
				taken[a] = true
			}
		}
	}
	claims, named := map[*candidate]*Tie{}, map[*Account]bool{}
	claim := func(c *candidate, a *Account, by Evidence) {
		if claims[c] == nil {
			claims[c] = &Tie{Program: c.Dir, By: by}
		}
		claims[c].Accounts = object.AppendNew(claims[c].Accounts, a)
	}
	for _, a := range p.Accounts {
		best := func(test func(*candidate) bool) *candidate {
			fitting := slices.DeleteFunc(slices.Clone(free), func(c *candidate) bool { return !test(c) })
			if len(fitting) == 0 {
				return nil
			}
			return slices.MaxFunc(fitting, func(x, y *candidate) int { return x.met(Accounts{a}) - y.met(Accounts{a}) })
		}
		if len(free) == 0 {
			break
		}
		for _, pod := range p.containers(a) {
			if c := best(func(c *candidate) bool { return c.isCalled(pod.command()) }); c != nil {
				claim(c, a, ByCommand)
			} else if c := best(func(c *candidate) bool { return c.isCalled(pod.image()) }); c != nil {
				claim(c, a, ByImage)
			} else {
				continue
			}
			named[a] = true
		}
		if c := best(func(c *candidate) bool { return c.fits(a) }); c != nil && !named[a] && !taken[a] {
			claim(c, a, map[bool]Evidence{true: ByMarkers, false: ByCalls}[c.marked])
		}
	}
	for _, c := range free {
		if t := claims[c]; t != nil {
			// One binary may play several parts, each with its own account.
			for _, a := range p.Accounts {
				if !named[a] && !taken[a] && slices.ContainsFunc(t.Accounts, func(tied *Account) bool { return p.shareImage(a, tied) }) {
					claim(c, a, t.By)
				}
			}
			// With less than half of what it has needed all along, its roles lie elsewhere.
			if 2*c.met(t.Accounts) >= len(c.wants) {
				ties = append(ties, *t)
			}
		}
	}
	return ties
}

func (p *Place) shareImage(a, b *Account) bool {
	return slices.ContainsFunc(p.containers(a), func(x container) bool {
		return slices.ContainsFunc(p.containers(b), func(y container) bool { return x.image() == y.image() })
	})
}
