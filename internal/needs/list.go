package needs

import (
	"maps"
	"slices"

	"github.com/rbacbot/rbacbot/internal/copies"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/gocode"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/report"
)

// List reports on the programs of head. A path selects those in it, and those that it installs.
func List(c *render.Change) *report.Needs {
	s := copies.Open(c)
	defer s.Close()
	n, list := Of(s), &report.Needs{Schema: report.Schema}
	for _, main := range n.Code.Head.Mains(".") {
		p := n.Code.Head.Resolved(main)
		if p == nil || (len(p.Needs)+len(p.Unresolved) == 0 && p.Unread == "") {
			continue
		}
		listed := report.Program{Path: main, Unread: p.Unread, Unresolved: p.Unresolved, Needs: usesOf(p.Needs, func(need gocode.Need) []string {
			return slices.DeleteFunc(slices.Clone(need.Verbs), func(string) bool { return !need.Certain })
		})}
		isSelected := c.Overlaps(main) && (main != "." || c.Selects("main.go"))
		for _, install := range n.Installs(s, main) {
			if p.Unread == "" && (isSelected || c.Overlaps(install.Place.Path)) {
				listed.Installs = append(listed.Installs, install.report(p))
			}
		}
		if isSelected || len(listed.Installs) > 0 {
			list.Programs = append(list.Programs, listed)
		}
	}
	list.Gaps = s.Gaps()
	return list
}

// usesOf lists by permission the needs that have some verbs.
func usesOf(needs []gocode.Need, verbs func(gocode.Need) []string) (uses []report.Use) {
	calls, everywhere := map[object.Permission][]object.Origin{}, map[object.Permission]bool{}
	for _, n := range needs {
		for _, verb := range verbs(n) {
			calls[n.Permission(verb)] = object.AppendNew(calls[n.Permission(verb)], n.At)
			everywhere[n.Permission(verb)] = everywhere[n.Permission(verb)] || n.Everywhere
		}
	}
	for _, p := range slices.SortedFunc(maps.Keys(calls), object.Permission.Compare) {
		uses = append(uses, report.Use{Permission: p, Calls: calls[p], ClusterWide: everywhere[p]})
	}
	return uses
}

func (i Install) report(p *gocode.Program) report.Install {
	r := report.Install{Unit: i.Place.Path, TiedBy: string(i.By), Missing: usesOf(p.Needs, i.Missing)}
	missing := ruleset.Set{}
	for _, use := range r.Missing {
		missing.Insert(use.Permission)
	}
	unseen := i.Unseen(missing)
	r.Missing = slices.DeleteFunc(r.Missing, func(use report.Use) bool { return unseen.Has(use.Permission) })
	held := map[object.Permission]Grant{}
	for _, a := range slices.Backward(i.Accounts) {
		maps.Copy(held, a.Held)
	}
	for _, a := range i.Accounts {
		r.Accounts, r.Unknown = object.AppendNew(r.Accounts, a.Name), r.Unknown || a.Unknown
	}
	for _, permission := range slices.SortedFunc(maps.Keys(held), object.Permission.Compare) {
		uses := Uses(p, permission)
		use := report.Use{Permission: permission, Maybe: len(uses) > 0 && !slices.ContainsFunc(uses, func(n gocode.Need) bool { return n.Certain })}
		for _, n := range uses {
			if n.Certain || use.Maybe {
				use.Calls = object.AppendNew(use.Calls, n.At)
			}
		}
		if lines := slices.Concat(held[permission].Lines(permission)); len(lines) > 0 {
			use.Rule = &lines[0]
		}
		if len(uses) > 0 {
			r.Used = append(r.Used, use)
		} else {
			r.Unused = append(r.Unused, use)
		}
	}
	return r
}
