package code

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/copies"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/gocode"
	"github.com/rbacbot/rbacbot/internal/markers"
	"github.com/rbacbot/rbacbot/internal/needs"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// dropsMarkers reports whether the markers of the changed files ask for less than before.
func dropsMarkers(s *copies.Survey) bool {
	asked := func(files *tree.Tree) ruleset.Set {
		set := ruleset.Set{}
		for _, file := range changedCode(s.Change) {
			source, _ := files.ReadFile(file) // a file that this side lacks is empty
			for _, m := range markers.Read(file, source) {
				set = set.Union(ruleset.Of(m.Rule))
			}
		}
		return set
	}
	return !asked(s.Head).IsSuperset(asked(s.Base))
}

// markedShortfalls returns what the markers lose before any role has followed them. If nothing installs the program, it adds what they never had.
func markedShortfalls(s *copies.Survey, p suspect, isInstalled bool, known []shortfall) []shortfall {
	if s.Diff == nil || (isInstalled && !dropsMarkers(s)) {
		return nil
	}
	install := needs.Marked(s, p.Program)
	if install == nil {
		return nil
	}
	return slices.DeleteFunc(shortfalls(s, p, install, nil), func(x shortfall) bool {
		if x.isLost {
			return slices.ContainsFunc(known, func(other shortfall) bool { return other.Permission("") == x.Permission("") })
		}
		// Leader election, with its events, has a role that is written by hand.
		return isInstalled || x.Why == gocode.Election || x.Why == gocode.Event || !areStatement(p, install.Before)
	})
}

// areStatement reports whether the markers allowed at least half of what the program has needed all along.
func areStatement(p suspect, marked needs.Accounts) bool {
	balance := 0
	for _, n := range p.Needs {
		switch {
		case !n.Certain || slices.ContainsFunc(n.Verbs, func(verb string) bool { return p.isNew(n, verb) }):
		case len(marked.Lack(n)) == 0:
			balance++
		default:
			balance--
		}
	}
	return len(marked) > 0 && balance >= 0
}
