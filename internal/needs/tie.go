package needs

import (
	"cmp"
	"maps"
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
	isAlone bool             // in its module
	touches sets.Set[string] // the resources of these, and of its other needs
}

func newCandidate(p *gocode.Program, marked []object.Permission) *candidate {
	c := &candidate{Program: p, marked: len(marked) > 0, touches: sets.Set[string]{}}
	seen := sets.Set[object.Permission]{}
	want := func(n gocode.Need, verb string) {
		if n.Verbs, n.Everywhere = []string{verb}, false; !seen.Has(n.Permission(verb)) {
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

// fit returns the share of the program's wants that an account meets, and the share of the account's resources that the program touches.
func (c *candidate) fit(a *Account) (met, touched float64) {
	resources := sets.Set[string]{}
	for p := range a.Held {
		resource, _, _ := strings.Cut(p.Resource, "/")
		resources.Insert(resource)
	}
	resources = resources.Difference(commonplace)
	share := func(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }
	return share(c.met(Accounts{a}), len(c.wants)), share(len(resources.Intersection(c.touches)), len(resources))
}

func (c *candidate) fits(a *Account) bool {
	met, touched := c.fit(a)
	return 3*met >= 2 && 2*touched >= 1
}

func (c *candidate) likeness(a *Account) float64 {
	met, touched := c.fit(a)
	return met + touched
}

var majorVersion = regexp.MustCompile(`/v\d+$`)

func (c *candidate) module() string { return path.Base(majorVersion.ReplaceAllString(c.Module, "")) }

// isCalled reports whether an image or a command has the name of the program's folder or, at the top of a module, that of the module.
func (c *candidate) isCalled(name string) bool {
	dir := c.Dir
	if path.Base(dir) == "cmd" {
		dir = path.Dir(dir)
	}
	own := path.Base(dir)
	if dir == c.ModuleDir {
		own = c.module()
	}
	return name == own || strings.HasSuffix(name, "-"+own)
}

// ties finds the accounts of each program.
func (p *Place) ties(candidates []*candidate, settings *config.Config) (ties []Tie) {
	var free []*candidate
	owners := map[*Account][]claim{}
	for _, c := range candidates {
		entry, isStated := settings.Program(c.Dir)
		if !isStated {
			free = append(free, c)
		}
		for _, a := range p.Accounts {
			if entry.RunsAs(a.Name) {
				owners[a] = append(owners[a], claim{c, ByConfiguration})
			}
		}
	}
	for _, a := range p.Accounts {
		if len(free) > 0 && owners[a] == nil {
			owners[a] = p.claims(a, free)
		}
	}
	// One binary may play several parts, each with its own account. A pod with no command may run any binary of its image.
	for _, alike := range []func(x, y container) bool{container.runsSame, container.hasSameImage} {
		known := maps.Clone(owners)
		for _, a := range p.Accounts {
			for _, other := range p.Accounts {
				if known[a] == nil && known[other] != nil && known[other][0].by != ByConfiguration && p.havePods(a, other, alike) {
					owners[a] = append(owners[a], known[other]...)
				}
			}
		}
	}
	for _, c := range candidates {
		t := Tie{Program: c.Dir}
		for _, a := range p.Accounts {
			if i := slices.IndexFunc(owners[a], func(owner claim) bool { return owner.candidate == c }); i >= 0 {
				t.Accounts, t.By = append(t.Accounts, a), cmp.Or(t.By, owners[a][i].by)
			}
		}
		// With less than half of what it has needed all along, its roles lie elsewhere.
		if t.By == ByConfiguration || (t.By != "" && 2*c.met(t.Accounts) >= len(c.wants)) {
			ties = append(ties, t)
		}
	}
	return ties
}

type claim struct {
	*candidate
	by Evidence
}

// claims returns the programs that an account's pods name, or else the one that fits it best.
func (p *Place) claims(a *Account, candidates []*candidate) (claims []claim) {
	best := func(by Evidence, test func(*candidate) bool) bool {
		fitting := slices.DeleteFunc(slices.Clone(candidates), func(c *candidate) bool { return !test(c) })
		if len(fitting) > 0 {
			claims = append(claims, claim{slices.MaxFunc(fitting, func(x, y *candidate) int { return cmp.Compare(x.likeness(a), y.likeness(a)) }), by})
		}
		return len(fitting) > 0
	}
	for _, pod := range p.containers(a) {
		if !best(ByCommand, func(c *candidate) bool { return c.isCalled(pod.command()) }) {
			best(ByImage, func(c *candidate) bool {
				return c.isCalled(pod.image()) || (c.isAlone && pod.image() == c.module())
			})
		}
	}
	if claims == nil && best(ByCalls, func(c *candidate) bool { return c.fits(a) }) && claims[0].marked {
		claims[0].by = ByMarkers
	}
	return claims
}

func (p *Place) havePods(a, b *Account, alike func(x, y container) bool) bool {
	return slices.ContainsFunc(p.containers(a), func(x container) bool {
		return slices.ContainsFunc(p.containers(b), func(y container) bool { return alike(x, y) })
	})
}
