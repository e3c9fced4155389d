package action

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules/exception"
	renderrules "github.com/rbacbot/rbacbot/internal/rules/render"
)

// need is a finding that needs approval.
type need struct {
	report.Finding

	// grants holds all that its unit gains under its rule. A fingerprint would
	// not do: it stays the same when a push adds a verb, a subject or a scope.
	grants []grant
}

type grant struct {
	holder     report.Subject
	permission object.Permission
}

func grave(severity report.Severity) bool { return severity.Compare(report.High) >= 0 }

// needsOf lists the critical and high risks, the exceptions, and the units that could hide a risk because they do not render.
func needsOf(r *report.Report) []need {
	type key struct{ unit, rule string }
	grants := map[key][]grant{}
	for _, c := range r.Changes {
		if !grave(c.Severity) {
			continue
		}
		holders, k := slices.Clone(c.Subjects), key{c.Unit, c.Risk}
		for _, others := range c.Others {
			holders = append(holders, others.Subjects...)
		}
		for _, holder := range holders {
			grants[k] = append(grants[k], grant{holder, c.Permission})
		}
	}
	var needs []need
	for _, f := range r.NewFindings() {
		if grave(f.Severity) || f.Rule == exception.Added.ID || f.Rule == renderrules.Failed.ID {
			needs = append(needs, need{f, grants[key{f.Unit, f.Rule}]})
		}
	}
	return needs
}

// beyond returns the needs that go further than the approved ones.
func beyond(needs, approved []need) []need {
	return slices.DeleteFunc(slices.Clone(needs), func(n need) bool { return slices.ContainsFunc(approved, n.within) })
}

func (n need) within(approved need) bool {
	if n.Rule != approved.Rule || n.Severity.Compare(approved.Severity) > 0 {
		return false
	}
	if len(n.grants) == 0 {
		return n.Fingerprint == approved.Fingerprint
	}
	return n.Unit == approved.Unit && !slices.ContainsFunc(n.grants, func(g grant) bool { return !slices.ContainsFunc(approved.grants, g.within) })
}

func (g grant) within(approved grant) bool {
	inScope := approved.holder.Scope == g.holder.Scope || approved.holder.Scope == rbac.All
	return g.holder.ID == approved.holder.ID && inScope && rbac.Covers(approved.permission, g.permission)
}

// countNeeds sums needs up: "2 risks, 1 exception".
func countNeeds(needs []need) string {
	nouns := map[string]string{exception.Added.ID: "exception", renderrules.Failed.ID: "render failure"}
	counts := map[string]int{}
	for _, n := range needs {
		if noun, found := nouns[n.Rule]; found {
			counts[noun]++
		} else {
			counts["risk"]++
		}
	}
	var parts []string
	for _, noun := range []string{"risk", "exception", "render failure"} {
		if counts[noun] > 0 {
			parts = append(parts, object.Count(counts[noun], noun))
		}
	}
	return strings.Join(parts, ", ")
}
