package text

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/view"
)

// WriteHoldings writes one line for each holding, the certain ones first, and then what was not searched.
func WriteHoldings(h *report.Holdings, w io.Writer, colour bool) error {
	t := &terminal{colour: colour}
	subjects := map[object.ID]bool{}
	rank := func(held report.Holding) int {
		return slices.Index([]bool{held.Subject != nil && !held.Unknown, held.Subject == nil, true}, true)
	}
	for _, held := range slices.SortedStableFunc(slices.Values(h.Holdings), func(a, b report.Holding) int { return rank(a) - rank(b) }) {
		t.line(t.paint(bold, view.Location{Origin: held.Origin}.String()+":"), t.paint(plain, describeHolding(h, held)))
		if rank(held) == 0 {
			subjects[held.Subject.ID] = true
		}
	}
	var incomplete []report.Unit
	for _, u := range h.Units {
		for _, gap := range u.Gaps {
			t.line(t.paint(bold, view.GapAt(u, gap).String()+":"), t.paint(yellow, "gap:"), t.paint(plain, gap.Reason))
		}
		if u.Status != report.Reviewed {
			incomplete = append(incomplete, u)
		}
	}
	total := fmt.Sprintf("Found %s in %s.", object.Count(len(subjects), "subject"), view.CountUnits(h.Units))
	if len(incomplete) > 0 {
		total += fmt.Sprintf(" There may be more: %s did not render in full.", view.CountUnits(incomplete))
	}
	t.line(total)
	_, err := io.WriteString(w, t.String())
	return err
}

func describeHolding(h *report.Holdings, held report.Holding) string {
	var text string
	switch {
	case held.Subject == nil:
		text = held.Role.Describe() + " grants " + grantOf(held) + ", and nothing here binds it"
	case held.Unknown:
		text = fmt.Sprintf("%s may hold it %s through %s, which the repository does not define", held.Subject.Describe(), whereHeld(held), held.Role.Describe())
	default:
		text = fmt.Sprintf("%s holds %s %s, through %s", held.Subject.Describe(), grantOf(held), whereHeld(held), held.Role.Describe())
	}
	switch {
	case view.TakesValues(h.Units, held.Unit):
		return text + ", " + held.Witness.Text
	case slices.ContainsFunc(h.Units, func(u report.Unit) bool { return u.Path == held.Unit && u.IsOverlay() }):
		return text + ", in " + object.Quote(held.Unit)
	}
	return text
}

func grantOf(held report.Holding) string {
	resource, subresource, _ := strings.Cut(held.Resource, "/")
	if held.APIGroup != "" {
		resource += "." + held.APIGroup
	}
	text := object.Quote(held.Verb) + " on " + object.Quote(strings.TrimSuffix(resource+"/"+subresource, "/")+held.NonResourceURL)
	if held.ResourceName != "" {
		text += " named " + object.Quote(held.ResourceName)
	}
	return text
}

func whereHeld(held report.Holding) string {
	switch {
	case held.Subject.Scope != "*":
		return "in namespace " + object.Quote(held.Subject.Scope)
	case held.Subject.Collects():
		return "wherever it is bound"
	}
	return "cluster-wide"
}
