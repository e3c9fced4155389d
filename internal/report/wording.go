package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// NewFindings returns the findings that the views show: in a review, those that the base lacks.
func (r *Report) NewFindings() []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return !f.New && r.Base != "" })
}

// Headline sums the report up in a few words: "1 new error, 1 risk, 4 permissions gained, 1 lost".
func (r *Report) Headline() string {
	parts := slices.Concat(r.findingCounts(), r.changeCounts(), r.policyCounts())
	unreviewed := r.unreviewed()
	switch {
	case unreviewed > 0:
		return strings.Join(append(parts, object.Count(unreviewed, "change")+" not reviewed"), ", ")
	case len(parts) > 0:
	case len(r.Units) == 0 && (r.Export == nil || r.Export.unchecked()):
		return "nothing to review"
	case r.Base == "":
		parts = []string{"no findings"}
	default:
		parts = []string{"no new findings", "no change of access"}
	}
	statuses := map[Status]int{}
	for _, u := range r.Units {
		statuses[u.Status]++
	}
	if n := statuses[Failed]; n > 0 {
		parts = append(parts, object.Count(n, "unit")+" not rendered")
	}
	if n := statuses[Partial]; n > 0 {
		parts = append(parts, object.Count(n, "unit")+" reviewed in part")
	}
	return strings.Join(parts, ", ")
}

func (r *Report) findingCounts() []string {
	adjective := ""
	if r.Base != "" {
		adjective = "new "
	}
	counts := map[string]int{}
	for _, f := range r.NewFindings() {
		switch {
		case f.Severity == "":
			counts[adjective+string(f.Level)]++
		case f.Severity.Compare(High) >= 0:
			counts["risk"]++
		default:
			counts["minor risk"]++
		}
	}
	var parts []string
	for _, noun := range []string{adjective + "error", "risk", adjective + "warning", "minor risk", adjective + "note"} {
		if counts[noun] > 0 {
			parts = append(parts, object.Count(counts[noun], noun))
		}
	}
	return parts
}

// changeCounts counts a unit's permission once, however many roles and holders gain or lose it.
func (r *Report) changeCounts() []string {
	type key struct {
		unit string
		object.Permission
	}
	var parts []string
	left := map[Fate]map[key]bool{Kept: {}, Pending: {}, Unsure: {}}
	for c := range r.effectiveChanges() {
		if left[c.Fate] != nil {
			left[c.Fate][key{c.Unit, c.Permission}] = true
		}
	}
	for _, direction := range []Direction{Gained, Lost} {
		known, unknown := map[key]bool{}, false
		for c := range r.effectiveChanges() {
			switch {
			case c.Direction != direction || c.Fate != "":
			case c.Unknown:
				unknown = true
			default:
				known[key{c.Unit, c.Permission}] = true
			}
		}
		if n := len(known); n > 0 && len(parts) > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, direction))
		} else if n > 0 {
			parts = append(parts, object.Count(n, "permission")+" "+string(direction))
		}
		if unknown {
			parts = append(parts, "unknown permissions "+string(direction))
		}
	}
	if n := len(left[Kept]); n > 0 {
		parts = append(parts, object.Count(n, "permission")+" removed from Git and still granted")
	}
	if n := len(left[Pending]); n > 0 {
		parts = append(parts, object.Count(n, "permission")+" revoked after a manual step")
	}
	if n := len(left[Unsure]); n > 0 {
		parts = append(parts, object.Count(n, "permission")+" perhaps lost")
	}
	return parts
}

// inherited counts the findings that the base already has, as a sentence.
func (r *Report) inherited() string {
	if n := len(r.Findings) - len(r.NewFindings()); n > 0 {
		return "The base already has " + object.Count(n, "other finding") + ", which `rbacbot lint` shows."
	}
	return ""
}

// fixHint names the command that applies the fixes of one side. Those of neither count for the default side.
func (r *Report) fixHint(side object.Follow) string {
	fixable := slices.DeleteFunc(r.NewFindings(), func(f Finding) bool {
		return !slices.ContainsFunc(f.Fixes, func(fix Fix) bool { return !fix.Proposal && cmp.Or(fix.Follows, object.FollowDeclaration) == side })
	})
	command := "rbacbot fix"
	if slices.ContainsFunc(fixable, func(f Finding) bool { return f.Fixes[0].NeedsBase }) {
		command += " --base " + r.Base[:min(len(r.Base), 12)]
	}
	switch {
	case len(fixable) == 0:
		return ""
	case side == object.FollowDeclaration:
		return "`" + command + "` can repair " + object.Count(len(fixable), "finding") + "."
	}
	return "`" + command + " --follow templates` can repair " + object.Count(len(fixable), "finding") + " by editing `rbac.yaml`."
}

// account says how much of the unit was seen.
func (u Unit) account() string {
	text := unitName(u.Path) + ": "
	if u.Path == "." {
		text = "The " + cmp.Or(u.Kind, "unit") + " at " + text
	}
	if u.Status == Failed {
		return text + "did not render, so its RBAC was not reviewed."
	}
	if u.Variants == 0 && len(u.Gaps) > 0 {
		return text + "not rendered."
	}
	text += object.Count(u.Variants, "variant")
	if u.Branches.Total > 0 {
		text += fmt.Sprintf(", %d of %d RBAC branches reached", u.Branches.Reached, u.Branches.Total)
	}
	return text + "."
}

func unitName(path string) string {
	if path == "." {
		return "the repository's root"
	}
	return object.Quote(path)
}

// Label is the fix's title, with what a reader should weigh before taking it.
func (f Fix) Label() string {
	var cautions []string
	if f.Proposal {
		cautions = append(cautions, "a proposal: the decision is yours")
	}
	if f.Reverts {
		cautions = append(cautions, "takes your change back")
	}
	switch {
	case f.Widens && f.Follows == object.FollowTemplates:
		cautions = append(cautions, "widens declared access")
	case f.Widens:
		cautions = append(cautions, "widens access")
	}
	if len(cautions) == 0 {
		return f.Title
	}
	return f.Title + " (" + strings.Join(cautions, "; ") + ")"
}

// lacksFix reports whether a reader would ask why there is no fix. Of a risk nobody does: it is a decision.
func (f Finding) lacksFix() bool { return len(f.Fixes) == 0 && f.NoFix != "" && f.Severity == "" }

// next names the findings that the fix leaves on purpose, as a sentence.
func (f Fix) next() string {
	if len(f.Leaves) == 0 {
		return ""
	}
	return "The next run then reports what is left to do (" + object.QuoteAll(f.Leaves) + ")."
}

// sentence ends the text with a full stop.
func sentence(text string) string {
	return strings.TrimSuffix(strings.TrimSpace(text), ".") + "."
}
