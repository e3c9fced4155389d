package copies

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/rbac/builtin"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// Shares of a role's permissions, or of an account's.
const (
	nearlyAll = 2.0 / 3 // of a role, that the other account must have
	half      = 0.5     // of the smaller of two roles, that both must list
	third     = 1.0 / 3 // of what two accounts have, that both must have
)

// link says that two copies of the base state the same rules, and in which of their roles. The first is the one to follow.
type link struct {
	ends  [2]*Copy
	roles [][2]*Role
	score float64
}

// alike returns the permissions by which roles are likened: the verb `*` is spelled out.
func alike(permissions ruleset.Set) ruleset.Set {
	set := ruleset.Set{}
	for p := range permissions {
		if p.Verb != rbac.All {
			set.Insert(p)
			continue
		}
		for _, p.Verb = range rbac.Verbs[:len(rbac.Verbs)-1] { // few list deletecollection
			set.Insert(p)
		}
	}
	return set
}

func (r *Role) alike() ruleset.Set {
	if r.likeness == nil {
		r.likeness = alike(r.Permissions())
	}
	return r.likeness
}

func overlap(a, b ruleset.Set) float64 {
	both := float64(len(a.Intersection(b)))
	return both / max(float64(len(a)+len(b))-both, 1)
}

// isClusterWide reports whether a Role cannot grant a permission. The scope of another project's resource is told by its name.
func (p *Place) isClusterWide(q object.Permission) bool {
	parent, _, _ := strings.Cut(q.Resource, "/")
	if resource, found := builtin.Find(q.APIGroup, parent); found || q.NonResourceURL != "" {
		return !resource.Namespaced
	}
	if d, found := p.crds().Resource(q.APIGroup, parent); found && d.Scope != "" {
		return d.Scope == "Cluster"
	}
	return strings.HasPrefix(parent, "cluster") && parent != "clusters" || strings.HasSuffix(parent, "classes")
}

// couldHave keeps the permissions that a copy's kinds of role can grant.
func (c *Copy) couldHave(permissions ruleset.Set) ruleset.Set {
	if slices.ContainsFunc(c.Roles, (*Role).isWide) {
		return permissions
	}
	return ruleset.Filter(permissions, func(p object.Permission) bool { return !c.place.isClusterWide(p) })
}

// mirrors reports whether the account has nearly all that a role of another copy usually lists.
func (c *Copy) mirrors(r *Role) bool {
	wanted := c.couldHave(alike(r.usual()))
	return len(wanted) > 0 && float64(len(wanted)-len(c.Lacks(wanted))) >= nearlyAll*float64(len(wanted))
}

// pairRoles finds for each role of two copies the one that is most like it in the other.
func pairRoles(a, b *Copy, forced bool) *link {
	l := &link{ends: [2]*Copy{a, b}}
	for end, c := range l.ends {
		other := l.ends[1-end]
		for _, role := range c.Roles {
			partner := slices.MaxFunc(other.Roles, func(x, y *Role) int {
				return cmp.Compare(overlap(role.alike(), x.alike()), overlap(role.alike(), y.alike()))
			})
			shared, smaller := len(role.alike().Intersection(partner.alike())), min(len(role.alike()), len(partner.alike()))
			isNear := func() bool {
				return float64(shared) >= half*float64(smaller) && other.mirrors(role) && c.mirrors(partner)
			}
			if shared == 0 || role.isBorrowed || partner.isBorrowed || (!forced && !isNear()) {
				continue
			}
			var pair [2]*Role
			pair[end], pair[1-end] = role, partner
			l.roles = object.AppendNew(l.roles, pair)
		}
	}
	if len(l.roles) > 0 {
		l.score = overlap(b.couldHave(alike(permissionsOf(a.Roles))), a.couldHave(alike(permissionsOf(b.Roles))))
	}
	return l
}

// isBoilerplate reports whether a role is one that every operator has alike: for leader election, or for metrics.
func (r *Role) isBoilerplate() bool {
	targets := sets.New(ruleset.Targets(r.Permissions())...)
	if targets.Has("coordination.k8s.io/leases") {
		targets.Delete("coordination.k8s.io/leases", "configmaps", "configmaps/status", "events", "events.k8s.io/events")
	}
	return len(targets.Delete("authentication.k8s.io/tokenreviews", "authorization.k8s.io/subjectaccessreviews", "/metrics")) == 0
}

var (
	notAWord     = regexp.MustCompile(`[^a-z0-9]+`)
	genericWords = strings.Fields("role clusterrole cluster manager controller operator rbac system release name default sa service account serviceaccount chart helm")
)

// words returns what is particular in some names.
func words(names ...string) sets.Set[string] {
	return sets.New(notAWord.Split(strings.ToLower(strings.Join(names, " ")), -1)...).Delete(genericWords...).Delete("")
}

func (l *link) words(end int) sets.Set[string] {
	names := []string{l.ends[end].Account}
	for _, pair := range l.roles {
		if !pair[end].isBoilerplate() {
			names = append(names, pair[end].Name)
		}
	}
	return words(names...)
}

// isOneProgram reports whether more than their permissions says that two copies are for the same program.
func (l *link) isOneProgram() bool {
	a, b := l.ends[0], l.ends[1]
	sharesOwnAPI, sharesWork := false, false
	for _, pair := range l.roles {
		sharesWork = sharesWork || (!pair[0].isBoilerplate() && !pair[1].isBoilerplate())
		for p := range pair[0].alike().Intersection(pair[1].alike()) {
			sharesOwnAPI = sharesOwnAPI || isCustom(p)
		}
	}
	if !sharesWork || (l.score < third && a.Form != Markers) {
		return false
	}
	nested := func(x, y sets.Set[string]) bool {
		return len(x) > 0 && len(y) > 0 && (x.IsSuperset(y) || y.IsSuperset(x))
	}
	ours, theirs := l.words(0), l.words(1)
	switch {
	case l.isOnlooker(0) || l.isOnlooker(1):
		return false
	case a.Form == b.Form:
		return len(ours) > 0 && ours.Equal(theirs) && a.Account == b.Account
	case nested(ours, theirs) || nested(words(a.Account), words(b.Account)):
		return true
	case a.Form > Generated:
		return (len(ours) == 0 || len(theirs) == 0) && (sharesOwnAPI || (l.score == 1 && l.hasNoRival()))
	case len(theirs.Intersection(a.projectWords())) > 0:
		return true
	case !sharesOwnAPI && !unit.Within(b.Path, a.place.side.moduleOf(a.Path)):
		return false
	}
	// Names such as `manager-role` say nothing, so the only chart that is like it is the operator's under any name.
	return len(theirs) == 0 || (len(ours) == 0 && l.hasNoRival())
}

// isOnlooker reports whether one end only reads, and has a name of its own, where the other writes: a dashboard beside its operator.
func (l *link) isOnlooker(end int) bool {
	writes := func(c *Copy) bool {
		return slices.ContainsFunc(c.own(), func(r *Role) bool {
			return !r.isBoilerplate() && len(ruleset.Filter(r.Permissions(), func(p object.Permission) bool {
				return !slices.Contains([]string{"get", "list", "watch"}, p.Verb)
			})) > 0
		})
	}
	other := l.ends[1-end]
	return !writes(l.ends[end]) && writes(other) && len(l.words(end).Difference(l.words(1-end)).Difference(other.projectWords())) > 0
}

// hasNoRival reports whether the second end is a chart or a release's file, and the only one of its form that is like the first.
func (l *link) hasNoRival() bool {
	a, b := l.ends[0], l.ends[1]
	return b.Form >= Chart && !slices.ContainsFunc(a.place.side.written(), func(p *Place) bool {
		return p.Form == b.Form && p != b.place && (l.score < nearlyAll || (p.side.mayLink(a.place, p) &&
			slices.ContainsFunc(p.Copies(), func(rival *Copy) bool { return pairRoles(a, rival, false).score >= third })))
	})
}

// IsNamedLike reports whether an API group has a word of the copy's own name, or of its Go module's.
func (c *Copy) IsNamedLike(group string) bool {
	own := words(c.Account, path.Base(c.Path), c.moduleName())
	return len(own.Intersection(words(strings.TrimSuffix(group, path.Ext(group))))) > 0
}

var moduleLine = regexp.MustCompile(`(?m)^\W*module\s+\S*?([^/\s]+)(/v\d+)?\s`)

// moduleName returns the last part of the path of the copy's Go module, if it lies in one.
func (c *Copy) moduleName() string {
	if match := moduleLine.FindSubmatch(c.place.side.text(path.Join(c.place.side.moduleOf(c.Path), "go.mod"))); match != nil {
		return string(match[1])
	}
	return ""
}

// projectWords returns what else an operator is called: by its Go module, its folder, and its API groups.
func (c *Copy) projectWords() sets.Set[string] {
	names := []string{path.Base(c.place.side.moduleOf(c.Path)), c.moduleName()}
	for p := range permissionsOf(c.own()) {
		if isCustom(p) {
			names = object.AppendNew(names, strings.TrimSuffix(p.APIGroup, path.Ext(p.APIGroup)))
		}
	}
	return words(names...).Delete("k8s", "x")
}

func isCustom(p object.Permission) bool {
	return p.APIGroup != rbac.All && !builtin.IsGroup(p.APIGroup) && p.APIGroup != ""
}

// isIn reports whether a path of the configuration names a copy.
func (c *Copy) isIn(name string) bool {
	files := []string{c.Path}
	if c.Form == Markers && path.Ext(name) != ".yaml" {
		files = append(files, c.place.files...)
	}
	for _, r := range c.own() {
		files = append(files, r.File)
	}
	return slices.ContainsFunc(files, func(file string) bool { return unit.Within(file, name) })
}

// said reports whether the configuration says that two copies are the same, and whether it parts them.
func said(entries []config.Copies, a, b *Copy) (same, apart bool) {
	names := func(paths []string) bool {
		return len(paths) == 2 && ((a.isIn(paths[0]) && b.isIn(paths[1])) || (a.isIn(paths[1]) && b.isIn(paths[0])))
	}
	for _, entry := range entries {
		same, apart = same || names(entry.Same), apart || names(entry.Apart)
	}
	return same, apart
}

// mayLink tells, without rendering, whether two places are worth comparing. Two of one form are as a rule two
// programs, or two environments.
func (s *Survey) mayLink(p, q *Place) bool {
	touches := func(place *Place, name string) bool {
		return unit.Within(place.Path, name) || unit.Within(name, place.Path)
	}
	for _, entry := range s.Config.Copies {
		if paths := entry.Same; len(paths) > 0 && (p.Form == Markers || touches(p, paths[0]) || touches(p, paths[1])) && (touches(q, paths[0]) || touches(q, paths[1])) {
			return true
		}
	}
	switch {
	case p.isModule || q.isModule:
		return false
	case p.Form == q.Form:
		return p.Form == Manifests && (slices.ContainsFunc(slices.Concat(p.files, q.files), p.side.isGenerated) || p.isOtherWayThan(q))
	case p.Form == Chart:
		p, q = q, p
	}
	return q.Form != Chart || slices.ContainsFunc(p.Copies(), func(c *Copy) bool {
		return slices.ContainsFunc(c.own(), func(r *Role) bool {
			resources, mentioned := sets.Set[string]{}, 0
			for permission := range r.variants {
				resources.Insert(permission.Resource)
			}
			for resource := range resources {
				if q.mentions(resource) {
					mentioned++
				}
			}
			return !r.isBoilerplate() && float64(mentioned) >= half*float64(len(resources))
		})
	})
}

// isOtherWayThan reports whether two folders may be ways to install one Go module's program. Those side by side are its editions or environments.
func (p *Place) isOtherWayThan(q *Place) bool {
	module := p.side.moduleOf(p.files[0])
	return p.Form == Manifests && module == p.side.moduleOf(q.files[0]) && p.side.files.Exists(path.Join(module, "go.mod")) &&
		(path.Dir(p.Path) != path.Dir(q.Path) || path.Dir(p.Path) == module) && !environment.MatchString(p.Path+" "+q.Path)
}

var environment = regexp.MustCompile(`\b(overlays?|components|patches|envs?|environments|clusters|dev|development|local|stage|staging|prod|production)\b`)

// linksOf pairs the copies of two places. Each takes the one that is most like it, if that is mutual.
func (s *Survey) linksOf(p, q *Place) (links []*link) {
	if q.Form < p.Form {
		p, q = q, p
	}
	if known, found := s.links[[2]*Place{p, q}]; found || !s.mayLink(p, q) {
		s.links[[2]*Place{p, q}] = known
		return known
	}
	var candidates []*link
	for _, a := range p.Copies() {
		for _, b := range q.Copies() {
			if l := s.propose(a, b); l != nil {
				candidates = append(candidates, l)
			}
		}
	}
	likeness := func(l *link) int { return len(l.words(0).SymmetricDifference(l.words(1))) }
	slices.SortStableFunc(candidates, func(x, y *link) int {
		return cmp.Or(cmp.Compare(y.score, x.score), cmp.Compare(likeness(x), likeness(y)))
	})
	taken := map[*Copy]bool{}
	for _, l := range candidates {
		if !taken[l.ends[0]] && !taken[l.ends[1]] {
			links = append(append(links, l), s.linksToTwins(l)...)
		}
		taken[l.ends[0]], taken[l.ends[1]] = true, true
	}
	s.links[[2]*Place{p, q}] = links
	return links
}

func (s *Survey) propose(a, b *Copy) *link {
	if b.Form < a.Form {
		a, b = b, a
	}
	same, apart := said(s.Config.Copies, a, b)
	if a.Twin != nil || b.Twin != nil || (apart && !a.Generates(b)) || (a.Form == b.Form && !same && !a.place.isOtherWayThan(b.place)) {
		return nil
	}
	l := pairRoles(a, b, same || (a.Generates(b) && !a.Run.Guessed))
	if a.Generates(b) {
		l.score = 2 // before any other
	}
	if len(l.roles) == 0 || (!same && !a.Generates(b) && !l.isOneProgram()) {
		return nil
	}
	return l
}

// Generates reports whether the other copy is generated from the markers of this one.
func (c *Copy) Generates(other *Copy) bool {
	return c.Form == Markers && other.Form == Generated && other.Run != nil && other.Run.Output == c.Path
}

// linksToTwins joins a copy to the Roles that stand in for the ClusterRole of its mate.
func (s *Survey) linksToTwins(l *link) (links []*link) {
	for end, c := range l.ends {
		for _, twin := range c.place.Copies() {
			if twin.Twin != c || twinLink(twin, s.Config.Copies) == nil {
				continue
			}
			own := &link{ends: l.ends}
			own.ends[end] = twin
			for _, pair := range l.roles {
				if pair[end] == twin.replaces {
					pair[end] = twin.Roles[0]
					own.roles = append(own.roles, pair)
				}
			}
			links = append(links, own)
		}
	}
	return links
}

// twinLink joins a ClusterRole and the Role in its place, if they are nearly the same.
func twinLink(twin *Copy, entries []config.Copies) *link {
	wide := twin.place.newCopy(twin.Account, twin.replaces)
	// What the account's other roles have must not make a lesser Role pass for the stand-in.
	wanted := twin.couldHave(alike(twin.replaces.usual()))
	isNear := float64(len(wanted.Intersection(twin.Roles[0].alike()))) >= half*float64(len(wanted)) && twin.mirrors(twin.replaces) && twin.Twin.mirrors(twin.Roles[0])
	if same, apart := said(entries, wide, twin); apart || (!same && !isNear) {
		return nil
	}
	return &link{ends: [2]*Copy{twin.Twin, twin}, roles: [][2]*Role{{twin.replaces, twin.Roles[0]}}}
}

// linksWith returns those of one copy of the settled side, each starting at it.
func (s *Survey) linksWith(c *Copy) (links []*link) {
	for _, q := range s.settled().places() {
		if q == c.place {
			continue
		}
		for _, l := range s.linksOf(c.place, q) {
			if l.ends[0] == c {
				links = append(links, l)
			} else if l.ends[1] == c {
				links = append(links, l.reversed())
			}
		}
	}
	slices.SortStableFunc(links, func(x, y *link) int { return cmp.Compare(x.ends[1].Form, y.ends[1].Form) })
	return links
}

func (l *link) reversed() *link {
	r := &link{ends: [2]*Copy{l.ends[1], l.ends[0]}}
	for _, pair := range l.roles {
		r.roles = append(r.roles, [2]*Role{pair[1], pair[0]})
	}
	return r
}

// counterpart returns a copy as another side has it, or nil.
func (d *side) counterpart(c *Copy) *Copy {
	for _, p := range d.places() {
		if p.key() == c.place.key() {
			return p.counterpart(c)
		}
	}
	return nil
}

// counterpart goes by the account's name or, after a rename, by its permissions.
func (p *Place) counterpart(c *Copy) *Copy {
	if i := slices.IndexFunc(p.Copies(), func(other *Copy) bool { return other.name() == c.name() }); i >= 0 {
		return p.Copies()[i]
	}
	var renamed *Copy
	for _, other := range p.Copies() {
		isNew := !slices.ContainsFunc(c.place.Copies(), func(old *Copy) bool { return old.name() == other.name() })
		if isNew && (other.Twin == nil) == (c.Twin == nil) && overlap(permissionsOf(other.Roles), permissionsOf(c.Roles)) >= half {
			renamed = cmp.Or(renamed, other)
		}
	}
	return renamed
}

// counterpartOf returns the role of a copy that is another side's role, or nil.
func (c *Copy) counterpartOf(r *Role) *Role {
	if i := slices.IndexFunc(c.own(), func(own *Role) bool { return own.Kind == r.Kind && own.Name == r.Name }); i >= 0 {
		return c.own()[i]
	}
	nearest := slices.MaxFunc(c.Roles, func(x, y *Role) int { return cmp.Compare(overlap(r.alike(), x.alike()), overlap(r.alike(), y.alike())) })
	if nearest.isBorrowed || overlap(r.alike(), nearest.alike()) < third {
		return nil
	}
	return nearest
}

// Mates returns head's other copies of one of its copies, those to follow first.
func (s *Survey) Mates(c *Copy) (mates []*Copy) {
	settled := s.settled().counterpart(c)
	if settled == nil {
		return nil
	}
	links := s.linksWith(settled)
	for _, twin := range settled.place.Copies() {
		if twin.Twin == settled && twinLink(twin, s.Config.Copies) != nil {
			links = append(links, twinLink(twin, s.Config.Copies))
		}
	}
	for _, l := range links {
		if mate := s.sides.Head.counterpart(l.ends[1]); mate != nil {
			mates = object.AppendNew(mates, mate)
		}
	}
	return mates
}
