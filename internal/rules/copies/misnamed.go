package copies

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/rbacbot/rbacbot/internal/copies"
	"github.com/rbacbot/rbacbot/internal/crd"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/markers"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
	rbacrules "github.com/rbacbot/rbacbot/internal/rules/rbac"
)

// misnamedMarkers finds a slip where it starts. Mended only in the roles, it would come back with the next generation.
func misnamedMarkers(s *copies.Survey, side object.Side) (findings []rules.Finding, useless ruleset.Set) {
	useless = ruleset.Set{}
	spell := rbacrules.Speller(func() crd.Index { return s.Definitions(side) })
	for _, file := range s.GoFiles() {
		for _, m := range s.Counting(side, file) {
			if len(m.Rule.APIGroups) != 1 {
				continue // a name may be right in one of several groups
			}
			meant := *m.Rule.DeepCopy()
			var wrong, right []string
			for i, name := range m.Rule.Resources {
				if meant.Resources[i] = spell(m.Rule.APIGroups[0], name); meant.Resources[i] != name {
					wrong, right = append(wrong, name), append(right, meant.Resources[i])
				}
			}
			if len(wrong) == 0 {
				continue
			}
			useless = useless.Union(ruleset.Of(m.Rule).Difference(ruleset.Of(meant)))
			f := rules.Finding{Rule: misnamed, Key: m.Text, At: m.At.Span(), Unit: s.MarkersOf(side, file).Folder()}
			f.Message = fmt.Sprintf("This marker asks for %s. No resource has that name, so the generated rule grants nothing. Write %s.",
				object.List(object.Quoted(wrong)), object.List(object.Quoted(right)))
			for _, p := range ruleset.Sorted(ruleset.Of(meant).Difference(ruleset.Of(m.Rule))) {
				f.Overrules = append(f.Overrules, askedInVain(p))
			}
			f.Repairs = func() []object.Repair { return respell(source.NewSet(s.Head).File(file), m, wrong, right) }
			findings = append(findings, f)
		}
	}
	return findings, useless
}

// without keeps permissions from being asked of other copies.
func without(useless ruleset.Set, lags []copies.Lag) (kept []copies.Lag) {
	for _, l := range lags {
		if !l.Dropped {
			l.Permissions = l.Permissions.Difference(useless)
		}
		if len(l.Permissions) > 0 {
			kept = append(kept, l)
		}
	}
	return kept
}

func askedInVain(p object.Permission) string {
	return rules.AskedInVain + p.Verb + " " + ruleset.Targets(ruleset.Set{p: {}})[0]
}

// respell rewrites names in a marker's `resources`. The copies then lag, which is the next round's to mend.
func respell(f *source.File, m markers.Marker, wrong, right []string) []object.Repair {
	before, list, found := strings.Cut(strings.TrimRight(f.Line(m.At.Line), "\r\n"), "resources=")
	if !found {
		return nil
	}
	for i, name := range wrong {
		if at := regexp.MustCompile(`(?:^|[;,{" ])(` + regexp.QuoteMeta(name) + `)(?:$|[;,}" ])`).FindStringSubmatchIndex(list); at != nil {
			list = list[:at[2]] + right[i] + list[at[3]:]
		}
	}
	return []object.Repair{{Widens: true, Candidates: []object.Candidate{{
		Title:  "Write " + object.List(object.Quoted(right)),
		Edits:  []object.Edit{source.Replace(m.At.Span(), before+"resources="+list+"\n")},
		Leaves: []string{missing.ID, leftover.ID, release.ID},
	}}}}
}
