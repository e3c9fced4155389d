package copies

import (
	"cmp"
	"slices"
	"sync"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/crd"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/render"
)

// Lag is some permissions in which one copy has not followed another.
type Lag struct {
	From, To    *Copy // as head has them
	Permissions ruleset.Set
	Dropped     bool // To has them and From does not; otherwise the reverse

	// Stated is the role of From that has them, or that had them in the base. Roles are those of To that answer to it.
	Stated *Role
	Roles  []*Role
}

// IsWithinChart reports whether the lag is between a ClusterRole and the Role in its place.
func (l Lag) IsWithinChart() bool { return l.From.place == l.To.place }

// pair is a link, from the copy that may have moved to the one that is to follow, with both as head has them.
type pair struct {
	*link
	now [2]*Copy
}

// isExact reports whether one end is generated from the other, so that no other role of the account makes up for a difference.
func (l *link) isExact() bool {
	return l.ends[0].Generates(l.ends[1]) || l.ends[1].Generates(l.ends[0])
}

// lacks returns the permissions that one end does not have; with wide, in the whole cluster.
func (l *link) lacks(c *Copy, permissions ruleset.Set, wide bool) ruleset.Set {
	switch {
	case l.isExact() && wide:
		return beyond(permissions, permissionsOf(wideOf(c.generated())))
	case l.isExact():
		return beyond(permissions, permissionsOf(c.generated()))
	case wide:
		return c.lacksWide(permissions)
	}
	return c.Lacks(permissions)
}

// answering returns head's roles of the second end that go with a role of the first, as the base has that.
// Any marker counts, even of a new role. Another new role goes with those that do the program's work.
func (p pair) answering(was, role *Role) (roles []*Role) {
	for _, both := range p.roles {
		if both[0] == was || (role.isGenerated && both[0].isGenerated) || (was == nil && !both[0].isBoilerplate() && p.joins(role)) {
			if now := p.now[1].counterpartOf(both[1]); now != nil {
				roles = object.AppendNew(roles, now)
			}
		}
	}
	return roles
}

// missing keeps the permissions that the second end should have and surely lacks.
func (p pair) missing(permissions ruleset.Set, wide bool) ruleset.Set {
	was, to := p.ends[1], p.now[1]
	if to.Run != nil && p.ends[0].Form != Markers {
		permissions = beyond(permissions, to.AskedInVain()) // the marker is there, and has a finding of its own
	}
	if p.isExact() {
		return p.lacks(to, permissions, wide)
	}
	lacking := to.surelyLacks(to.couldHave(permissions))
	if wide {
		// A Role that the same change gives it to is the author's choice. One that had it, as for leader election, is chance.
		narrow := to.lacksWide(permissions).Difference(to.Lacks(permissions))
		lacking = lacking.Union(narrow.Difference(was.Lacks(narrow)))
	}
	return lacking
}

// dropped keeps the permissions that the first end is without on purpose.
func (p pair) dropped(permissions ruleset.Set, wide bool) ruleset.Set {
	from := p.now[0]
	gone := from.couldHave(p.lacks(from, permissions, wide)) // what a Role could never grant, it drops for that reason
	if from.Run != nil && len(gone) > 0 {
		gone = beyond(gone, from.AskedInVain()) // the marker is still there, and has a finding of its own
	}
	return gone
}

// joins reports whether a role that the base lacks adds to what the two ends have in common.
func (p pair) joins(role *Role) bool {
	from, to := p.now[0], p.now[1]
	isAlways := !slices.ContainsFunc(from.own(), func(r *Role) bool { return r.first(nil) < role.first(nil) })
	return !p.isExact() && from.Twin == nil && to.Twin == nil && !role.isBoilerplate() && (isAlways || to.Form == Chart)
}

// moves returns what the change did to the first end and not to the second.
func (p pair) moves() (lags []Lag) {
	was, from, to := p.ends[0], p.now[0], p.now[1]
	add := func(lag Lag) {
		if lag.From, lag.To = from, to; len(lag.Permissions) > 0 && len(lag.Roles) > 0 {
			lags = append(lags, lag)
		}
	}
	for _, role := range from.own() {
		// What a value switches on has no place in a copy that takes no values.
		stated := role.usual()
		if to.Form == Chart {
			stated = role.Permissions()
		}
		if gained := p.lacks(was, stated, role.isWide()); len(gained) > 0 {
			lag := Lag{Stated: role, Roles: p.answering(was.counterpartOf(role), role)}
			// What the second end had and has dropped is its own move.
			lag.Permissions = p.missing(p.lacks(p.ends[1], gained, lag.isWide()), lag.isWide())
			add(lag)
		}
	}
	for _, role := range was.own() {
		lag := Lag{Dropped: true, Stated: role, Roles: p.answering(role, role)}
		if lag.isWide() && len(p.lacks(from, role.Permissions(), true)) > len(p.lacks(from, role.Permissions(), false)) {
			lag.Roles = wideOf(lag.Roles) // some have only moved to a Role
		}
		if lag.Permissions = p.dropped(role.Permissions(), lag.isWide()).Intersection(permissionsOf(lag.Roles)); !to.isKept {
			add(lag)
		}
	}
	return lags
}

// isWide reports whether both copies grant in the whole cluster what the lag is about.
func (l Lag) isWide() bool { return l.Stated.isWide() && len(wideOf(l.Roles)) > 0 }

// Widens reports whether the copy that is to follow has only ClusterRoles for what the other grants in a namespace.
func (l Lag) Widens() bool {
	return !l.Dropped && !l.IsWithinChart() && !l.From.Generates(l.To) && len(wideOf(l.Roles)) == len(l.Roles) &&
		!l.Stated.isWide() && len(wideOf(l.From.own())) > 0
}

// IsOfScope reports whether the copy without the permissions has them all in some namespace.
func (l Lag) IsOfScope() bool {
	if l.Dropped {
		return l.isWide() && len(l.From.Lacks(l.Permissions)) == 0
	}
	return l.isWide() && len(l.To.Lacks(l.Permissions)) == 0
}

// differences returns those that head has, whatever their age.
func (p pair) differences() (lags []Lag) {
	from, to := p.now[0], p.now[1]
	for _, role := range from.own() {
		roles := p.answering(p.ends[0].counterpartOf(role), role)
		if len(roles) == 0 {
			continue
		}
		usual := ruleset.Set{}
		for _, r := range roles {
			usual = usual.Union(r.usual())
		}
		for _, lag := range []Lag{{Permissions: p.missing(role.usual(), p.isExact() && role.isWide())}, {Permissions: p.dropped(usual, false), Dropped: true}} {
			if lag.From, lag.To, lag.Stated, lag.Roles = from, to, role, roles; len(lag.Permissions) > 0 {
				lags = append(lags, lag)
			}
		}
	}
	return lags
}

// pairs returns the links of the copies that the change may have moved, those from the earliest form first.
func (s *Survey) pairs(d *side) (pairs []pair) {
	for _, p := range s.settled().places() {
		now := slices.IndexFunc(s.sides.Head.places(), func(q *Place) bool { return q.key() == p.key() })
		if now < 0 || (!p.isChanged() && !s.sides.Head.places()[now].isChanged()) {
			continue
		}
		for _, q := range s.settled().places() {
			if q == p || (!s.Overlaps(p.Path) && !s.Overlaps(q.Path) && !slices.ContainsFunc(p.files, s.Selects)) {
				continue
			}
			for _, l := range s.linksOf(p, q) {
				if l.ends[0].place != p {
					l = l.reversed()
				}
				if both := (pair{l, [2]*Copy{d.counterpart(l.ends[0]), d.counterpart(l.ends[1])}}); both.now[0] != nil && both.now[1] != nil {
					pairs = append(pairs, both)
				}
			}
		}
	}
	slices.SortStableFunc(pairs, byForms)
	return pairs
}

func byForms(a, b pair) int {
	return cmp.Or(cmp.Compare(a.ends[0].Form, b.ends[0].Form), cmp.Compare(a.ends[1].Form, b.ends[1].Form))
}

// Moves returns what the change did to one copy and not to another. A lint has none.
func (s *Survey) Moves() (lags []Lag) {
	if s.Diff == nil {
		return nil
	}
	for _, p := range s.pairs(s.sides.Head) {
		if p.ends[0].Twin != nil {
			continue // its ClusterRole speaks for it
		}
		for _, lag := range p.moves() {
			lag.Permissions = ruleset.Filter(lag.Permissions, func(q object.Permission) bool {
				return !s.catchesUp(p, lag, q) && !p.twinIsTold(lag.Dropped, q)
			})
			lags = append(lags, lag)
		}
	}
	return once(lags)
}

// catchesUp reports whether a move only brings a copy in line with the one that it follows, as the base had that.
func (s *Survey) catchesUp(p pair, lag Lag, q object.Permission) bool {
	first := s.linksWith(p.ends[0])[0]
	return first.ends[1].Form < p.ends[0].Form && (len(first.lacks(first.ends[1], ruleset.Set{q: {}}, lag.isWide())) > 0) == lag.Dropped
}

// twinIsTold reports whether the second end is a Role whose ClusterRole has made the move: the chart's own review says that.
func (p pair) twinIsTold(dropped bool, q object.Permission) bool {
	return p.now[1].Twin != nil && p.ends[1].Twin.Covers(q) == dropped && p.now[1].Twin.Covers(q) != dropped
}

// Differences returns those of one side, among the copies that the change concerns. Each copy is held to the earliest form.
func (s *Survey) Differences(which object.Side) (lags []Lag) {
	var pairs []pair
	for _, p := range s.pairs(*s.sides.Of(which)) {
		if p.ends[0].Form > p.ends[1].Form {
			p = pair{p.reversed(), [2]*Copy{p.now[1], p.now[0]}}
		}
		pairs = append(pairs, p)
	}
	slices.SortStableFunc(pairs, byForms)
	seen := map[*Copy]bool{}
	for _, p := range pairs {
		if p.ends[0].Twin == nil && !p.ends[1].isKept && !seen[p.ends[1]] {
			seen[p.ends[1]], seen[p.ends[0]] = true, seen[p.ends[0]] || p.ends[0].Form == p.ends[1].Form
			lags = append(lags, p.differences()...)
		}
	}
	return once(lags)
}

// once keeps each permission of a copy in the first lag that has it. A generated role goes along with markers that lag too.
func once(lags []Lag) []Lag {
	for i := range lags {
		lag := &lags[i]
		for j, other := range lags {
			if other.Dropped == lag.Dropped && ((j < i && other.To == lag.To) || other.To.Generates(lag.To)) {
				lag.Permissions = lag.Permissions.Difference(other.Permissions)
			}
		}
	}
	return slices.DeleteFunc(lags, func(lag Lag) bool { return len(lag.Permissions) == 0 })
}

// Twins compares, within one chart, each ClusterRole and the Role that a value puts in its place. It returns what the
// change did to only one of them, and the differences that head has. Base and head may be the same.
func Twins(base, head *render.Outcome, entries []config.Copies, cache *rbac.Cache) (moves, differences []Lag) {
	if !maySwitch(base.Renders) {
		return nil, nil
	}
	was := alone(base, cache)
	var now *Place
	for _, twin := range was.copies {
		if twin.Twin == nil {
			continue
		}
		if now == nil {
			now = alone(head, cache)
		}
		if l, still := twinLink(twin, entries), now.counterpart(twin); l != nil && still != nil {
			p := pair{l, [2]*Copy{still.Twin, still}}
			if moves = append(moves, p.moves()...); !twin.isKept {
				moves, differences = append(moves, pair{l.reversed(), [2]*Copy{still, still.Twin}}.moves()...), append(differences, p.differences()...)
			}
		}
	}
	return once(moves), once(differences)
}

// alone returns the place of a chart that is rendered already.
func alone(o *render.Outcome, cache *rbac.Cache) *Place {
	p := &Place{Form: Chart, Path: o.Unit.Path, sources: source.NewSet(o.Files), isLoaded: true}
	p.crds = sync.OnceValue(func() crd.Index { return crd.Find(o.Files, o.Unit.Path) })
	if p.take(o) {
		p.copies = p.gather(cache)
	}
	return p
}

// maySwitch reports, without parsing anything, whether some values take a ClusterRole away and leave a Role that is much like it.
func maySwitch(renders []*object.Render) bool {
	wideIn := func(r *object.Render) map[string][]*object.Object {
		byTemplate := map[string][]*object.Object{}
		for _, o := range r.Objects {
			if o.Kind == object.ClusterRole {
				byTemplate[o.Template] = append(byTemplate[o.Template], o)
			}
		}
		return byTemplate
	}
	most, tried := map[string][]*object.Object{}, map[[2]*object.Object]bool{}
	for _, r := range renders {
		for template, roles := range wideIn(r) {
			if len(roles) > len(most[template]) {
				most[template] = roles
			}
		}
	}
	for _, r := range renders {
		present := wideIn(r)
		for template, roles := range most {
			if len(present[template]) == len(roles) {
				continue
			}
			for _, wide := range roles {
				for _, o := range r.Objects {
					if pair := [2]*object.Object{wide, o}; o.Kind == object.Role && !tried[pair] {
						if tried[pair] = true; overlap(alike(ruleset.Of(wide.Rules...)), alike(ruleset.Of(o.Rules...))) >= third/2 {
							return true
						}
					}
				}
			}
		}
	}
	return false
}
