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

// Headline sums the report up in a few words: "1 new error, 2 new warnings".
func (r *Report) Headline() string {
	adjective := ""
	if r.Base != "" {
		adjective = "new "
	}
	counts := map[Level]int{}
	for _, f := range r.NewFindings() {
		counts[f.Level]++
	}
	var parts []string
	for _, level := range slices.Backward(Levels) {
		if counts[level] > 0 {
			parts = append(parts, object.Count(counts[level], adjective+string(level)))
		}
	}
	switch {
	case len(parts) > 0:
	case len(r.Units) == 0:
		return "nothing to review"
	default:
		parts = append(parts, "no "+adjective+"findings")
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

// inherited counts the findings that the base already has, as a sentence.
func (r *Report) inherited() string {
	if n := len(r.Findings) - len(r.NewFindings()); n > 0 {
		return "The base already has " + object.Count(n, "other finding") + ", which `rbacbot lint` shows."
	}
	return ""
}

// fixHint names the command that applies the fixes of one side. Those of neither count for the default side.
func (r *Report) fixHint(side Follow) string {
	fixable := slices.DeleteFunc(r.NewFindings(), func(f Finding) bool {
		return !slices.ContainsFunc(f.Fixes, func(fix Fix) bool { return !fix.Proposal && cmp.Or(fix.Follows, FollowDeclaration) == side })
	})
	switch {
	case len(fixable) == 0:
		return ""
	case side == FollowDeclaration:
		return "`rbacbot fix` can repair " + object.Count(len(fixable), "finding") + "."
	}
	return "`rbacbot fix --follow templates` can repair " + object.Count(len(fixable), "finding") + " by editing `rbac.yaml`."
}

// account says how much of the unit was seen.
func (u Unit) account() string {
	text := object.Quote(u.Path) + ": "
	if u.Status == Failed {
		return text + "did not render, so its RBAC was not reviewed."
	}
	text += object.Count(u.Variants, "variant")
	if u.Branches.Total > 0 {
		text += fmt.Sprintf(", %d of %d RBAC branches reached", u.Branches.Reached, u.Branches.Total)
	}
	return text + "."
}

func placeOfGap(g Gap, u Unit) string {
	if g.File == "" {
		return u.Path
	}
	return place(g.Origin)
}

func place(o object.Origin) string {
	if o.Line == 0 {
		return o.File
	}
	return o.String()
}

func (f Finding) place() string {
	switch {
	case f.File == "":
		return f.Unit
	case f.InBase:
		return place(f.Start()) + " (in the base)"
	}
	return place(f.Start())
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
	case f.Widens && f.Follows == FollowTemplates:
		cautions = append(cautions, "widens declared access")
	case f.Widens:
		cautions = append(cautions, "widens access")
	}
	if len(cautions) == 0 {
		return f.Title
	}
	return f.Title + " (" + strings.Join(cautions, "; ") + ")"
}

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
