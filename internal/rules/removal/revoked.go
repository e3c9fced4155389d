package removalrules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/removal"
	"github.com/rbacbot/rbacbot/internal/rules"
)

func checkRevoked(pass *rules.Pass) []rules.Finding {
	granted := map[*removal.Removal][]survivor{}
	for _, scene := range pass.Removals.Scenes() {
		if scene.Hypothetical {
			continue
		}
		for _, s := range survivors(scene, removal.Kept) {
			if s.Holder.Kind != "" {
				granted[s.by] = append(granted[s.by], s)
			}
		}
	}
	// What stays in one carrier for one reason takes one decision.
	var decisions [][]Group
	for _, g := range Groups(pass.Removals.List(), func(r *removal.Removal) bool { return len(granted[r]) > 0 }) {
		i := slices.IndexFunc(decisions, func(d []Group) bool {
			a, b := d[0][0], g[0]
			return a.Carrier == b.Carrier && a.Cause == b.Cause && a.Verdict == b.Verdict && a.Variant().Key() == b.Variant().Key()
		})
		if i < 0 {
			i, decisions = len(decisions), append(decisions, nil)
		}
		decisions[i] = append(decisions[i], g)
	}
	var findings []rules.Finding
	for _, groups := range decisions {
		var objects []*object.Object
		var access []survivor
		for _, g := range groups {
			objects, access = append(objects, g[0].Object), append(access, granted[g[0]]...)
		}
		r := groups[0][0]
		findings = append(findings, slices.Concat(groups...).Finding(pass, NotRevoked, stays(r, objects)+" "+describeAccess(access)+" "+remedy(r, objects)))
	}
	return findings
}

func stays(r *removal.Removal, objects []*object.Object) string {
	event, verb := Event(r), "stays"
	if r.Cause == removal.NotUpdated {
		event = r.Object.Describe() + " " + happens(r, "is narrowed")
		verb = "stays as it was"
	}
	text := fmt.Sprintf("%s, but %s in the cluster: %s.", event, verb, r.Why)
	if len(objects) > 1 {
		text += " The same goes for " + Names(objects[1:]) + "."
	}
	return text
}

const maxAbilities = 3

// describeAccess says what the first holder keeps, and who else keeps something.
func describeAccess(access []survivor) string {
	first := access[0].Holder.ID
	var targets, others, abilities []string
	verbs := map[string][]string{}
	for _, s := range access {
		switch {
		case s.Holder.ID != first:
			others = append(others, s.Holder.Describe())
		case s.Unknown:
			abilities = append(abilities, "what "+s.Role.Describe()+" allows")
		case !slices.Contains(verbs[s.Target()], s.Verb):
			targets, verbs[s.Target()] = append(targets, s.Target()), append(verbs[s.Target()], s.Verb)
		}
	}
	var lists []string
	byVerbs := map[string][]string{}
	for _, target := range targets {
		list := object.QuoteAll(verbs[target])
		lists, byVerbs[list] = append(lists, list), append(byVerbs[list], target)
	}
	for _, list := range lists {
		abilities = append(abilities, list+" on "+object.List(byVerbs[list]))
	}
	abilities = object.AppendNew(nil, abilities...)
	if len(abilities) > maxAbilities {
		abilities = append(abilities[:maxAbilities], "and more")
	}
	text := first.Describe() + " keeps " + strings.Join(abilities, "; ") + "."
	if len(others) > 0 {
		text += " Access also stays with " + object.List(others) + "."
	}
	return text
}

func remedy(r *removal.Removal, objects []*object.Object) string {
	if r.Cause == removal.NotUpdated && r.Object.Set == nil {
		return "To revoke that, " + r.First + byHand(objects, "; or delete it after the merge: ") + "."
	}
	if r.Cause == removal.NotUpdated {
		return "To revoke that, set `applyBehavior: Apply`" + byHand(objects, "; or delete it after the merge, so that Hive creates it anew: ") + "."
	}
	var ways []string
	if r.First != "" {
		ways = append(ways, r.First+" in one pull request and make this removal in the next")
	}
	if r.Cause == removal.Dropped && r.Object.IsBinding() && !r.Frozen && (r.Object.Set == nil || !r.Object.Set.CreateOnly) {
		ways = append(ways, "keep the binding with `subjects: []`")
	}
	ways = append(ways, "delete it by hand after the merge"+byHand(objects, ": "))
	return "To revoke that, " + strings.Join(ways, "; or ") + "."
}

// byHand returns the commands that delete the objects, after a lead. A name that a shell would read as more than a word gets none.
func byHand(objects []*object.Object, lead string) string {
	word := regexp.MustCompile(`^(\w[\w:.@-]*)?$`)
	var commands []string
	for _, o := range objects {
		if !word.MatchString(o.Name) || !word.MatchString(o.Namespace) {
			return ""
		}
		command := "kubectl delete " + strings.ToLower(o.Kind) + " " + o.Name
		if o.Namespace != "" {
			command += " -n " + o.Namespace
		}
		commands = append(commands, object.Quote(command))
	}
	return lead + object.List(commands)
}
