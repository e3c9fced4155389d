package review_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/corpus"
	"github.com/rbacbot/rbacbot/internal/corpus/sampled"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
)

func reviewPair(t *testing.T, options review.Options) *report.Report {
	t.Helper()
	options.Base, options.Head = "base", "head"
	r, err := review.Review(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	if len(r.Units) != 1 || r.Units[0].Status == report.Failed {
		t.Fatalf("units: %+v", r.Units)
	}
	return r
}

// sameUpToMadeUp takes our placeholder for any name that the recorded values chose.
func sameUpToMadeUp(ours, recorded string) bool {
	return ours == recorded || strings.Contains(ours, "example")
}

func TestCorpusPairsGiveTheRecordedChanges(t *testing.T) {
	for _, pair := range sampled.Of(corpus.Pairs(t)) {
		t.Run(pair.Name, func(t *testing.T) {
			t.Parallel()
			dir := pair.Repository(t)
			r := reviewPair(t, review.Options{Dir: dir})
			if u := r.Units[0]; u.Branches.Reached != u.Branches.Total {
				t.Errorf("reached %d of %d branches: %v", u.Branches.Reached, u.Branches.Total, u.Gaps)
			}
			for direction, recorded := range map[report.Direction][][]corpus.Atom{report.Gained: pair.Gained, report.Lost: pair.Lost} {
				for _, atom := range slices.Concat(recorded...) {
					checkAtom(t, pair, r, direction, atom)
				}
			}
			for _, binding := range slices.Concat(pair.BindingsGained...) {
				bindingOnly := len(slices.Concat(pair.Gained...)) == 0 // otherwise it may bind a new role that has no rules
				if bindingOnly && !slices.ContainsFunc(r.Changes, func(c report.Change) bool { return c.Direction == report.Gained && c.Role.Name == binding.Role }) {
					t.Errorf("no gain through the binding to %s", binding.Role)
				}
			}
			for _, label := range slices.Concat(pair.AggregationLost...) {
				if !slices.ContainsFunc(r.Changes, func(c report.Change) bool { return c.Direction == report.Lost && c.Role.Name == label.Role }) {
					t.Errorf("no loss through the label of %s", label.Role)
				}
			}
			if len(pair.Values) == 0 && (len(r.Changes) > 0 || slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.New })) {
				t.Errorf("a refactor gave changes %+v and findings %+v", r.Changes, r.Findings)
			}
			for _, values := range sampled.Of(slices.Concat(pair.QuietValues, pair.HeadFails)) {
				for _, c := range reviewWith(t, dir, values).Changes {
					if c.Witness.Text == (object.Variant{}).Describe() {
						t.Errorf("with %v: %+v", values, c)
					}
				}
			}
		})
	}
}

func reviewWith(t *testing.T, dir string, values map[string]any) *report.Report {
	t.Helper()
	r, err := review.Review(t.Context(), review.Options{Dir: dir, Base: "base", Head: "head", ValueFiles: []string{corpus.ValuesFile(t, values)}})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func checkAtom(t *testing.T, pair corpus.Pair, r *report.Report, direction report.Direction, atom corpus.Atom) {
	t.Helper()
	i := slices.IndexFunc(r.Changes, func(c report.Change) bool {
		return c.Direction == direction && c.Role.Kind == atom.Kind && c.Role.Name == atom.Role && sameUpToMadeUp(c.Role.Namespace, atom.Namespace) &&
			c.APIGroup == atom.APIGroup && c.Resource == atom.Resource && c.NonResourceURL == atom.NonResourceURL && c.Verb == atom.Verb &&
			sameUpToMadeUp(c.ResourceName, atom.ResourceName)
	})
	if i < 0 {
		t.Errorf("not reported as %s: %+v", direction, atom)
		return
	}
	c := r.Changes[i]
	if !slices.ContainsFunc(pair.Lines, func(h corpus.Hunk) bool {
		lines := h.Head
		if c.InBase {
			lines = h.Base
		}
		return h.File == c.File && len(lines) == 2 && lines[0] <= c.Line && c.Line <= lines[1]
	}) {
		t.Errorf("%s %s %s of %s is put on %s, which is not responsible", direction, c.Verb, cmp.Or(c.Resource, c.NonResourceURL), c.Role, c.Origin)
	}
}
