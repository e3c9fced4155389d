package copies

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/declaration/held"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// Change is what one copy is to gain and to lose.
type Change struct {
	*Copy
	Among       []*Role // the roles that may take it; none means all
	Add, Remove ruleset.Set

	Like *Role  // the role, of another copy, that has what is added
	When string // a further condition for that
	Near string // the Go file that new markers belong in, if it has any
}

// Changes returns what settles a lag: one change or, where the chart that moved sets conditions, one for each.
func (l Lag) Changes() (changes []Change) {
	if l.Dropped {
		// What a wildcard stood for stays, as far as the other copy still has it. What has moved to a Role there does so here.
		others := slices.DeleteFunc(slices.Clone(l.To.Roles), func(r *Role) bool { return slices.Contains(l.Roles, r) })
		needed := beyond(permissionsOf(l.From.own()), permissionsOf(l.Roles).Difference(l.Permissions).Union(permissionsOf(others)).Union(l.To.beside))
		needed = needed.Difference(beyond(needed, l.Permissions))
		changes = []Change{{Copy: l.To, Among: l.Roles, Remove: l.Permissions, Add: needed.Difference(l.Permissions)}}
		if moved := needed.Intersection(l.Permissions); len(moved) > 0 {
			changes = append(changes, Change{Copy: l.To, Among: slices.DeleteFunc(l.To.own(), (*Role).isWide), Add: moved})
		}
		return changes
	}
	for _, group := range object.GroupBy(ruleset.Sorted(l.Permissions), l.conditionOf) {
		changes = append(changes, Change{Copy: l.To, Among: l.Roles, Add: ruleset.Set{}.Insert(group...), Like: l.Stated, When: l.conditionOf(group[0])})
	}
	return changes
}

// conditionOf returns the condition that a permission has beyond those of its role's usual rules, if both copies read the same values.
func (l Lag) conditionOf(p object.Permission) string {
	if !l.IsWithinChart() || l.Stated.usual().Has(p) {
		return ""
	}
	var arms []*source.Arm
	for _, line := range l.Stated.Lines(p) {
		arms = object.AppendNew(arms, l.From.armsAround(l.Stated, line.Start())...)
	}
	usual := l.From.sharedArms(l.Stated, l.Stated.usual())
	return source.Condition(slices.DeleteFunc(arms, func(arm *source.Arm) bool { return slices.Contains(usual, arm) }))
}

// armsAround returns the `if`s that hold a line of a role's rules, and not the role itself.
func (c *Copy) armsAround(r *Role, line object.Origin) []*source.Arm {
	key := r.objects[r.first(nil)].Field("rules").Origin()
	return slices.DeleteFunc(c.place.sources.File(line.File).Around(line.Line), func(arm *source.Arm) bool {
		return arm.Head.Keyword != "if" || (key.File == line.File && arm.Holds(key.Line))
	})
}

// sharedArms returns those that hold every rule that lists one of some permissions, the outermost first.
func (c *Copy) sharedArms(r *Role, permissions ruleset.Set) (shared []*source.Arm) {
	for i, p := range ruleset.Sorted(permissions) {
		o, rules := r.rulesIn(r.first(ruleset.Set{p: {}}))
		for n, rule := range rules {
			if !ruleset.Of(rule).Has(p) {
				continue
			}
			arms := c.armsAround(r, r.ruleNode(o, n).Origin())
			if i == 0 {
				shared = arms
			}
			shared = slices.DeleteFunc(shared, func(arm *source.Arm) bool { return !slices.Contains(arms, arm) })
		}
	}
	return shared
}

// kinship ranks how near two permissions are: on the same resource, in the same API of some project, in the same group, or not at all.
func kinship(p, q object.Permission) int {
	parent := func(p object.Permission) string { name, _, _ := strings.Cut(p.Resource, "/"); return name }
	switch {
	case p.APIGroup != q.APIGroup || (p.NonResourceURL == "") != (q.NonResourceURL == ""):
		return 0
	case p.Resource == q.Resource:
		return sameResource + 1
	case parent(p) == parent(q):
		return sameResource
	case isCustom(p):
		return sameAPI
	}
	return 1
}

const (
	sameAPI = iota + 2
	sameResource
)

// relatives returns the nearest that a role has to a permission.
func (r *Role) relatives(p object.Permission) (nearest ruleset.Set, rank int) {
	for q := range r.variants {
		switch own := kinship(p, q); {
		case own > rank:
			nearest, rank = ruleset.Set{q: {}}, own
		case own == rank && own > 0:
			nearest.Insert(q)
		}
	}
	return nearest, rank
}

// RoleFor returns the role that is to take a permission: one that can, of the same kind as in the other copy, with its nearest relatives.
func (c Change) RoleFor(p object.Permission) *Role {
	roles := c.Among
	if len(roles) == 0 {
		roles = c.own()
	}
	isWide := (*Role).isWide
	if !slices.ContainsFunc(roles, isWide) && slices.ContainsFunc(c.own(), isWide) && c.place.isClusterWide(p) {
		roles = c.own()
	}
	fitness := func(r *Role) []int {
		_, rank := r.relatives(p)
		fit := []int{0, 0, rank, len(r.variants)}
		if isWide(r) || !c.place.isClusterWide(p) {
			fit[0] = 1
		}
		if (c.Like != nil && isWide(c.Like) == isWide(r)) || (c.Like == nil && !r.isBoilerplate()) {
			fit[1] = 1
		}
		return fit
	}
	return slices.MaxFunc(roles, func(a, b *Role) int { return slices.Compare(fitness(a), fitness(b)) })
}

// Files lists those that a change edits.
func (c Change) Files() (files []string) {
	for _, p := range ruleset.Sorted(c.Add) {
		files = object.AppendNew(files, c.RoleFor(p).File)
	}
	for _, r := range c.losers() {
		for _, p := range ruleset.Sorted(c.Remove.Intersection(r.Permissions())) {
			files = object.AppendNew(files, r.Lines(p)[0].File)
		}
	}
	return files
}

func (c Change) losers() []*Role {
	return slices.DeleteFunc(slices.Clone(c.Among), func(r *Role) bool { return len(r.Permissions().Intersection(c.Remove)) == 0 })
}

// Candidates proposes the edits that make all the changes, the smallest first. It proposes none if one of them cannot be made.
func Candidates(title string, changes ...Change) (candidates []object.Candidate) {
	for _, apart := range []bool{false, true} {
		whole := object.Candidate{Title: title}
		for _, c := range changes {
			edits := c.edits(apart)
			if len(edits) == 0 {
				whole.Edits = nil
				break
			}
			whole.Edits, whole.Changes = append(whole.Edits, edits...), append(whole.Changes, c.scopes()...)
		}
		if whole.Edits = tree.SortEdits(whole.Edits); len(whole.Edits) > 0 && (len(candidates) == 0 || !slices.Equal(candidates[0].Edits, whole.Edits)) {
			candidates = append(candidates, whole)
		}
	}
	return candidates
}

// scopes lets the rules of the copy's roles change, and of those that the same lines write.
func (c Change) scopes() (scopes []object.Scope) {
	if c.Run != nil {
		for _, r := range c.generatedIDs() {
			scopes = append(scopes, object.Scope{ID: r})
		}
	}
	for _, other := range c.place.Copies() {
		for _, r := range other.own() {
			for _, o := range r.objects {
				scope := object.Scope{ID: o.ID, Fields: []string{"rules"}}
				if r.list != nil {
					scope.Fields = []string{"spec"}
				}
				isKnown := slices.ContainsFunc(scopes, func(s object.Scope) bool { return s.ID == o.ID })
				if !isKnown && slices.ContainsFunc(c.own(), r.sharesRules) {
					scopes = append(scopes, scope)
				}
			}
		}
	}
	return scopes
}

// edits makes the change. With apart, what is added gets rules of its own, before the others: a `-}}` may swallow what follows those.
func (c Change) edits(apart bool) (edits []object.Edit) {
	if c.Form == Markers {
		return c.editMarkers()
	}
	if edits = c.regenerate(); edits != nil {
		return edits
	}
	add := c.Add.Clone()
	for _, r := range c.losers() {
		own := c.removeFrom(r, add)
		if len(own) == 0 {
			return nil
		}
		edits, add = append(edits, own...), nil
	}
	type spot struct {
		role *Role
		arm  *source.Arm
	}
	spotOf := func(p object.Permission) spot { r := c.RoleFor(p); return spot{r, c.armFor(r, p)} }
	for _, group := range object.GroupBy(ruleset.Sorted(add), spotOf) {
		at := spotOf(group[0])
		own := c.addAt(at.role, at.arm, ruleset.Set{}.Insert(group...), apart)
		if len(own) == 0 {
			return nil
		}
		edits = append(edits, own...)
	}
	return edits
}

// removeFrom takes the permissions out of each rule that lists them, under whichever values that renders, and adds others with the first.
func (c Change) removeFrom(r *Role, add ruleset.Set) (edits []object.Edit) {
	if r.Permissions().Difference(c.Remove).Len()+len(add) == 0 {
		return nil // a role without rules is not what anyone means
	}
	done := map[object.Origin]bool{}
	for _, variant := range slices.Sorted(maps.Keys(r.objects)) {
		o, rules := r.rulesIn(variant)
		before := len(done)
		for i, rule := range rules {
			if c.Remove.HasAny(object.Permissions(rule)...) {
				done[r.ruleNode(o, i).Origin()] = true
			}
		}
		if len(done) == before {
			continue
		}
		for _, edit := range c.revise(r, o, ruleset.Revision{Rules: rules, Remove: c.Remove, Add: add}) {
			if !slices.ContainsFunc(edits, func(e object.Edit) bool {
				return e.File == edit.File && e.Line <= edit.EndLine && edit.Line <= e.EndLine
			}) {
				edits = append(edits, edit)
			}
		}
		add = nil
	}
	return edits
}

func (c Change) revise(r *Role, o *object.Object, revision ruleset.Revision) []object.Edit {
	if r.list == nil {
		return held.Roles{Sources: c.place.sources}.Revise(o, revision)
	}
	return c.place.sources.Edit(o, func(e *yamledit.Editor) { revision.Apply(e, r.list) })
}

// armFor returns the `if` that a permission belongs in: that of all its near relatives, or of a Role's stand-in rules. Nil is none.
func (c Change) armFor(r *Role, p object.Permission) *source.Arm {
	if c.Form != Chart {
		return nil
	}
	relatives, rank := r.relatives(p)
	if rank < sameAPI || c.When != "" || (c.Like != nil && c.Like.objects != nil && c.Twin != nil) {
		relatives = r.usual()
	}
	if arms := c.sharedArms(r, relatives); len(arms) > 0 && arms[len(arms)-1].Close.Alone {
		return arms[len(arms)-1]
	}
	return nil
}

// addAt adds permissions to a role, directly inside an `if` or outside all.
func (c Change) addAt(r *Role, arm *source.Arm, add ruleset.Set, apart bool) []object.Edit {
	inside := ruleset.Filter(r.Permissions(), func(p object.Permission) bool {
		return arm != nil && slices.ContainsFunc(r.Lines(p), func(line object.Span) bool { return line.File == arm.Open.File && arm.Holds(line.Line) })
	})
	o, rules := r.rulesIn(r.first(inside))
	if o == nil {
		return nil
	}
	revision := ruleset.Revision{Rules: rules, Add: add, MayExtend: func(i int) bool {
		span := r.ruleNode(o, i).Span()
		if c.Form != Chart {
			return !apart
		}
		arms := append([]*source.Arm{nil}, c.armsAround(r, span.Start())...)
		return !apart && c.When == "" && arms[len(arms)-1] == arm && len(c.place.sources.File(span.File).ActionsIn(span)) == 0
	}}
	if c.Like != nil {
		_, revision.Like = c.Like.rulesIn(c.Like.first(add))
	}
	if arm == nil && c.When == "" {
		if revision.Like = besideRelatives(revision); apart {
			revision.Like = ruleset.Regroup(add)
		}
		return c.revise(r, o, revision)
	}
	_, left := revision.Plan()
	revision.Add = add.Difference(left)
	edits := c.revise(r, o, revision)
	if len(left) == 0 {
		return edits
	}
	added := held.Roles{Sources: c.place.sources}.NewRules(o, left, c.conditionIn(o))
	if len(added) != 1 || added[0].EndLine >= added[0].Line {
		return nil
	}
	if arm != nil {
		after := arm.Close.Line - 1
		if apart {
			after = arm.Open.EndLine
		}
		added[0] = c.place.sources.File(arm.Close.File).Insert(after, added[0].Text)
	}
	return append(edits, added...)
}

var topLevel = regexp.MustCompile(`(^|[\s(])\.(Values|Release|Capabilities|Chart)\b`)

// conditionIn spells When for a role that a `range` or a `with` prints, where the dot is something else.
func (c Change) conditionIn(role *object.Object) string {
	at := role.Field("rules").Origin()
	if slices.ContainsFunc(c.place.sources.File(at.File).Around(at.Line), func(arm *source.Arm) bool { return arm.Head.Keyword == "range" || arm.Head.Keyword == "with" }) {
		return topLevel.ReplaceAllString(c.When, "$1$$.$2")
	}
	return c.When
}

// besideRelatives returns the order of rules to follow: the other copy's, or else one that has the new rules after their last relative.
func besideRelatives(r ruleset.Revision) []rbacv1.PolicyRule {
	first, nearest, rank := ruleset.Sorted(r.Add)[0], -1, 1
	for i, rule := range r.Rules {
		for _, p := range object.Permissions(rule) {
			if own := kinship(first, p); own >= rank {
				nearest, rank = i, own
			}
		}
	}
	if len(r.Like) > 0 || nearest < 0 {
		return r.Like
	}
	return append([]rbacv1.PolicyRule{r.Rules[nearest]}, ruleset.Regroup(r.Add)...)
}

// GrantEverywhere proposes to add permissions beside their relatives, in a copy of head and in each of its mates that lacks them.
// Near is the Go file that new markers belong in. What is refreshed for a release is left to that.
func (s *Survey) GrantEverywhere(c *Copy, permissions ruleset.Set, near string) object.Repair {
	var changes []Change
	var places []string
	all := append([]*Copy{c}, s.Mates(c)...)
	for _, mate := range all {
		follows := slices.ContainsFunc(all, func(marked *Copy) bool { return marked.Generates(mate) && len(marked.Lacks(permissions)) > 0 })
		if lacking := mate.Lacks(mate.couldHave(permissions)); len(lacking) > 0 && !follows && (mate == c || !mate.IsForRelease()) {
			changes, places = append(changes, Change{Copy: mate, Add: lacking, Near: near}), append(places, mate.Describe())
		}
	}
	return grant("Grant "+ruleset.Describe(permissions)+" in "+object.List(places), changes)
}

// ReleaseRule is the id of the note on a release's file that has fallen behind.
const ReleaseRule = "copies/release"

func grant(title string, changes []Change) object.Repair {
	candidates := Candidates(title, changes...)
	for i := range candidates {
		candidates[i].Leaves = []string{ReleaseRule}
	}
	return object.Repair{Widens: true, Candidates: candidates}
}
