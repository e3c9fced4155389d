package code

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/copies"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/gocode"
	"github.com/rbacbot/rbacbot/internal/needs"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

const maxRelated = 8

// finding says what a program lacks on one resource, in all the places that lack it.
func finding(s *copies.Survey, p *gocode.Program, group []shortfall) rules.Finding {
	x := group[max(0, slices.IndexFunc(group, func(x shortfall) bool {
		_, isChanged := changedLine(s, x.Need)
		return isChanged || x.removed.File != ""
	}))]
	call, _ := changedLine(s, x.Need)
	f := rules.Finding{Rule: Missing, Key: p.Dir + " " + x.key(), At: call.Span(), Unit: x.install.Place.Path, Decision: "call " + call.String()}
	if x.isLost {
		f.Rule, f.Message = StillNeeded, lossMessage(x, group)
	} else {
		f.Message = needMessage(x, call, group)
	}
	if !slices.ContainsFunc(group, func(x shortfall) bool { return x.Why != gocode.Owner }) {
		f.Rule = Finalizers
	}
	if x.removed.File != "" {
		f.At, f.InBase, f.Decision = x.removed.Span(), true, "needed "+x.removed.String()
	}
	for _, x := range group {
		f.Faults = object.AppendNew(f.Faults, fmt.Sprint(p.Dir, " ", x.install.Place.Path, " ", x.Permission(x.verb)))
		target := ruleset.Targets(ruleset.Set{x.Permission(x.verb): {}})[0]
		if x.isLost {
			f.Overrules = object.AppendNew(f.Overrules, rules.StillUsed+target)
		} else {
			f.Overrules, f.YieldsTo = object.AppendNew(f.Overrules, rules.Used+target), append(f.YieldsTo, rules.AskedInVain+x.verb+" "+target)
		}
		for _, line := range append([]object.Origin{x.At}, x.Via...) {
			if len(f.Related) < maxRelated && line.Span() != f.At {
				f.Related = object.AppendNew(f.Related, line.Span())
			}
		}
	}
	if !x.isLost && isGrantedElsewhere(s, group) {
		f.Level, f.NoFix = report.Note, "the change grants it in another copy of the rules, which these are to follow"
		f.Overrules = nil
		return f
	}
	f.Repairs = func() []object.Repair { return repairs(s, x, group) }
	return f
}

// isGrantedElsewhere reports whether the change adds all that is missing to copies that the lacking ones follow. The rules on copies then have the comment.
func isGrantedElsewhere(s *copies.Survey, group []shortfall) bool {
	return s.Diff != nil && !slices.ContainsFunc(group, func(x shortfall) bool {
		c := x.install.Accounts[0].Copy
		return c == nil || !s.IsLeftBehind(c, x.Permission(x.verb))
	})
}

func verbsOf(group []shortfall) (verbs []string) {
	for _, x := range group {
		verbs = object.AppendNew(verbs, x.verb)
	}
	return inOrder(verbs)
}

func inOrder(verbs []string) []string {
	return slices.SortedStableFunc(slices.Values(verbs), func(a, b string) int { return slices.Index(rbac.Verbs, a) - slices.Index(rbac.Verbs, b) })
}

// all joins every phrase, where object.List stops after a few.
func all(phrases []string, conjunction string) string {
	if last := len(phrases) - 1; last > 0 {
		return strings.Join(phrases[:last], ", ") + " " + conjunction + " " + phrases[last]
	}
	return strings.Join(phrases, "")
}

func quoted(verbs []string) string { return all(object.Quoted(verbs), "and") }

var doing = map[string]string{
	"get": "reads", "list": "lists", "watch": "watches", "create": "creates", "update": "updates", "patch": "patches", "delete": "deletes", "deletecollection": "deletes many",
}

// deed says what a line does, and what that needs.
func deed(n gocode.Need) string {
	target, verbs := n.Permission("").Target(), quoted(n.Verbs)
	switch n.Why {
	case gocode.CachedRead:
		return "reads " + target + " through the cache, which needs " + verbs
	case gocode.Watch:
		return "watches " + target + ", which needs " + verbs
	case gocode.Event:
		return "records an event, which needs `create` on " + target + ", and `patch` when it repeats"
	case gocode.Election, gocode.ElectionByFlag:
		return "sets up leader election, which needs " + verbs + " on " + target
	case gocode.Owner:
		return "sets an owner reference that blocks deletion, which needs " + verbs + " on " + target + " on OpenShift, and wherever else OwnerReferencesPermissionEnforcement is on"
	case gocode.Grant:
		return "puts " + verbs + " on " + target + " in a role, and without `escalate` a program may grant only what it holds"
	}
	var deeds []string
	for _, verb := range n.Verbs {
		deeds = append(deeds, cmp.Or(doing[verb], verb))
	}
	if len(n.Or) > 0 && n.Subresource == "" {
		verbs += ", or through a cache " + quoted(n.Or)
	}
	if n.Subresource != "" {
		return "needs " + verbs + " on " + target
	}
	return all(deeds, "and") + " " + target + ", which needs " + verbs
}

func needMessage(x shortfall, at object.Origin, group []shortfall) string {
	text := "This " + deed(x.Need) + "."
	if at != x.At && x.Why != gocode.Grant {
		text = "With this, " + object.Quote(x.At.String()) + " " + deed(x.Need) + "."
	}
	if more := slices.DeleteFunc(verbsOf(group), func(verb string) bool { return slices.Contains(x.Verbs, verb) }); len(more) > 0 {
		text += " The code also needs " + quoted(more) + " on it."
	}
	const narrow = "that only in single namespaces"
	byInstall := object.GroupBy(group, func(x shortfall) *needs.Install { return x.install })
	state := func(own []shortfall) string {
		somewhere := own[0].Need
		somewhere.Everywhere = false
		has := slices.DeleteFunc(slices.Clone(rbac.Verbs), func(verb string) bool { return !own[0].install.Accounts.Can(somewhere, verb) })
		switch {
		case slices.Contains(has, own[0].verb):
			return narrow
		case len(has) == 0:
			return "no permission on it"
		case len(has) <= 3:
			return "only " + quoted(has)
		}
		return "no " + all(object.Quoted(verbsOf(own)), "or")
	}
	isNarrow := false
	for _, alike := range object.GroupBy(byInstall, state) {
		isNarrow = isNarrow || state(alike[0]) == narrow
		var who []string
		for _, own := range alike {
			who = append(who, describe(own[0].install))
		}
		text += fmt.Sprintf(" %s %s %s", object.List(who), map[bool]string{true: "has", false: "have"}[len(who) == 1], state(alike[0]))
		if slices.ContainsFunc(alike, func(own []shortfall) bool { return own[0].install.Place.IsChart }) {
			text += ", whatever the values"
		}
		text += "."
	}
	if text += " Grant " + quoted(verbsOf(group)); isNarrow {
		text += " cluster-wide, as the program works in all namespaces"
	}
	return text + consequence(x.Need)
}

func consequence(n gocode.Need) string {
	switch n.Why {
	case gocode.Event:
		return ", or events are lost."
	case gocode.Owner:
		return ", or such clusters refuse the owned object."
	case gocode.Grant:
		return ", or the API server refuses the role."
	}
	return ", or it fails with `forbidden`."
}

func describe(i *needs.Install) string {
	if c := i.Accounts[0].Copy; c != nil && c.Form == copies.Markers {
		return "The role that the markers generate"
	}
	return i.Accounts[0].Describe() + " of " + i.Place.Describe()
}

func lossMessage(x shortfall, group []shortfall) string {
	var who []string
	gone, calls := ruleset.Set{}, map[object.Origin]bool{}
	for _, x := range group {
		who, calls[x.At] = object.AppendNew(who, describe(x.install)), true
		gone.Insert(x.Permission(x.verb))
	}
	what := quoted(verbsOf(group)) + " on " + x.Permission("").Target()
	somewhere := x.Need
	if somewhere.Everywhere = false; x.unbound {
		what = ruleset.Describe(gone)
	}
	if x.install.Accounts.Can(somewhere, x.verb) {
		what += " in all but single namespaces"
	}
	text := fmt.Sprintf("%s %s %s, but %s still %s.", object.List(who), map[bool]string{true: "loses", false: "lose"}[len(who) == 1], what, object.Quote(x.At.String()), deed(x.Need))
	if len(calls) > 1 {
		text += fmt.Sprintf(" In all, %d calls depend on what is removed.", len(calls))
	}
	return text + " Keep the permission, or change the code with it."
}

// repairs grants what is missing in every copy, with one edit for those that are copies of each other.
func repairs(s *copies.Survey, x shortfall, group []shortfall) []object.Repair {
	candidates := grants(s, x, group, s.GrantEverywhere)
	if slices.ContainsFunc(group, func(x shortfall) bool { return x.Everywhere }) {
		candidates = append(candidates, grants(s, x, group, s.GrantClusterWide)...)
	}
	return []object.Repair{{Widens: true, Reverts: x.isLost, Candidates: candidates}}
}

func grants(s *copies.Survey, x shortfall, group []shortfall, grant func(*copies.Copy, ruleset.Set, string) object.Repair) []object.Candidate {
	var whole []object.Candidate
	wanted := ruleset.Set{}
	for _, x := range group {
		if x.ForSomeNames {
			return nil // the names are not known, and all names would be more than it needs
		}
		wanted.Insert(x.Permission(x.verb))
	}
	var done []*copies.Copy
	for _, own := range object.GroupBy(group, func(x shortfall) *needs.Install { return x.install }) {
		accounts := own[0].install.Accounts
		c := accounts[0].Copy
		if c == nil || slices.ContainsFunc(accounts, func(a *needs.Account) bool { return a.Name != accounts[0].Name }) {
			return nil // nothing says which of several accounts makes the call
		} else if slices.Contains(done, c) {
			continue
		}
		more := grant(c, wanted, x.At.File).Candidates
		if len(done) == 0 {
			whole = more
		} else {
			whole = whole[:min(len(more), len(whole))]
			for i := range whole {
				joined := &whole[i]
				joined.Title, joined.Edits, joined.Changes = joined.Title+", and in "+c.Describe(), append(joined.Edits, more[i].Edits...), append(joined.Changes, more[i].Changes...)
			}
		}
		done = append(append(done, c), s.Mates(c)...)
	}
	return whole
}
