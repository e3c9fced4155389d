package markdown

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/view"
)

// addFixes gives the ways out: first those that keep the change, then those that take it back.
// A finding's preferred fix is in the open, as is a suggestion that keeps the change. The others are folded,
// as are all where the one patch stands above.
func (r View) addFixes(p *page, c view.Comment, inStep bool) {
	var preferred, others []report.Fix
	for _, f := range c.Findings {
		if len(f.Fixes) > 0 && !slices.ContainsFunc(preferred, f.Fixes[0].Equal) {
			preferred = append(preferred, f.Fixes[0])
		}
	}
	for _, f := range c.Findings {
		for _, fix := range f.Fixes {
			if !slices.ContainsFunc(preferred, fix.Equal) && !slices.ContainsFunc(others, fix.Equal) {
				others = append(others, fix)
			}
		}
	}
	ways := func(reverts bool) {
		for i, fix := range slices.Concat(preferred, others) {
			if fix.Reverts == reverts {
				r.addFix(p, c, fix, i < len(preferred), inStep)
			}
		}
	}
	ways(false)
	for _, f := range c.Findings {
		if view.LacksFix(f) {
			p.add(detail, "No fix is offered: "+prose(view.Sentence(f.NoFix)))
		} else if view.LacksWayForward(f) {
			p.add(detail, "No fix that keeps your change is offered: "+prose(view.Sentence(f.NoFix)))
		}
		for _, option := range f.Options {
			p.add(detail, folded("Or: "+option.Title, fenced("yaml", option.Text)))
		}
	}
	ways(true)
}

func (r View) addFix(p *page, c view.Comment, fix report.Fix, preferred, inStep bool) {
	rank, edit := detail, patchCommand(fix.Patch)
	suggested := c.Suggested != nil && fix.Equal(*c.Suggested)
	if suggested {
		rank, edit = essential, fenced("suggestion", c.Replacement)
	}
	opening := "Or"
	if fix.Reverts {
		opening = report.TakesBack
	} else if preferred {
		opening = "Fix"
	}
	if (preferred && !inStep) || (suggested && !fix.Reverts) {
		p.add(rank, "**"+opening+":** "+prose(view.Sentence(fix.Deed()))+" "+prose(r.proof(c.Findings[0].Unit, fix)), edit)
	} else {
		p.add(rank, folded(opening+": "+fix.Deed(), strings.TrimSpace(prose(view.NextRun(fix.Leaves))+"\n\n"+edit)))
	}
}

// proof says how the fix was tried.
func (r View) proof(unit string, fix report.Fix) string {
	i := slices.IndexFunc(r.Units, func(u report.Unit) bool { return u.Path == unit })
	if i < 0 || r.Units[i].Variants == 0 {
		return view.NextRun(fix.Leaves)
	}
	return triedWith(r.Units[i]) + cmp.Or(view.NextRun(fix.Leaves), "It changes nothing else.")
}
