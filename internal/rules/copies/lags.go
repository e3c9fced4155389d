package copies

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/copies"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// lagging is the lags that one edit settles: those of one account in one place, its namespaced Role included.
type lagging []copies.Lag

func group(lags []copies.Lag) (groups []lagging) {
	for _, g := range object.GroupBy(lags, keyOf) {
		slices.SortStableFunc(g, func(a, b copies.Lag) int { return len(a.To.Key()) - len(b.To.Key()) }) // the stand-in last
		groups = append(groups, g)
	}
	return groups
}

func keyOf(l copies.Lag) string {
	to := l.To
	if to.Twin != nil && !l.IsWithinChart() {
		to = to.Twin
	}
	return fmt.Sprint(to.Key(), " ", l.From.Key(), " ", l.Dropped)
}

func (g lagging) permissions() ruleset.Set {
	set := ruleset.Set{}
	for _, l := range g {
		set = set.Union(l.Permissions)
	}
	return set
}

func (g lagging) rule() *rules.Rule {
	switch l := g[0]; {
	case l.IsWithinChart():
		return twin
	case l.To.IsForRelease():
		return release
	case l.Dropped:
		return leftover
	}
	return missing
}

// finding has all but a place and a message. A fault does not name the copy that moved: which one is blamed may change as others are repaired.
func (g lagging) finding(age string) rules.Finding {
	f := rules.Finding{Rule: g.rule(), Key: age + keyOf(g[0]), Unit: g[0].From.Folder(), Repairs: g.repairs}
	for _, l := range g {
		for _, p := range ruleset.Sorted(l.Permissions) {
			f.Faults = append(f.Faults, fmt.Sprint(age, l.To.Key(), l.Dropped, p))
		}
	}
	return f
}

// moveFindings puts each on the changed line that the other copy has not followed.
func moveFindings(lags []copies.Lag, changed func(at object.Origin, inBase bool) bool) (findings []rules.Finding) {
	decisions := map[string]string{} // what one file swaps for another permission is one comment
	for _, g := range group(lags) {
		f, l := g.finding(""), g[0]
		var lines []object.Span
		for _, p := range ruleset.Sorted(l.Permissions) {
			lines = append(lines, l.Stated.Lines(p)...)
		}
		f.At, f.InBase = lines[0], l.Dropped
		if written := slices.DeleteFunc(lines, func(at object.Span) bool { return !changed(at.Start(), l.Dropped) }); len(written) > 0 {
			f.At = slices.MinFunc(written, func(a, b object.Span) int { return strings.Compare(a.File, b.File)<<24 + a.Line - b.Line })
		}
		if at, found := rewritten(l, changed); found {
			f.At, f.InBase = at, false
		}
		moved := l.From.Key() + " " + f.At.File
		decisions[moved] = cmp.Or(decisions[moved], fmt.Sprint("copies ", f.At.Start()))
		f.Message, f.Decision = g.moved()+" "+g.remedy(), decisions[moved]
		for _, target := range ruleset.Targets(g.permissions()) {
			if l.Dropped {
				f.YieldsTo = append(f.YieldsTo, rules.StillUsed+target)
			} else {
				f.YieldsTo = append(f.YieldsTo, rules.Used+target) // the copy that moved is not right yet either
			}
		}
		findings = append(findings, f)
	}
	return findings
}

// rewritten returns the changed line of head that still has the resource of a dropped permission.
func rewritten(l copies.Lag, changed func(object.Origin, bool) bool) (object.Span, bool) {
	if !l.Dropped {
		return object.Span{}, false
	}
	first := ruleset.Sorted(l.Permissions)[0]
	for _, role := range l.From.Roles {
		for _, p := range ruleset.Sorted(role.Permissions()) {
			if p.Resource != first.Resource || p.APIGroup != first.APIGroup {
				continue
			}
			if i := slices.IndexFunc(role.Lines(p), func(at object.Span) bool { return changed(at.Start(), false) }); i >= 0 {
				return role.Lines(p)[i], true
			}
		}
	}
	return object.Span{}, false
}

// oldFindings counts the differences. Given the base's faults, it keeps only those.
func oldFindings(lags []copies.Lag, old rules.FaultSet) (findings []rules.Finding) {
	for _, g := range group(lags) {
		f := g.difference()
		if old != nil {
			f.Faults = slices.DeleteFunc(f.Faults, func(name string) bool { return !old[rules.Fault{Rule: f.Rule.ID, Name: name}] })
		}
		if len(f.Faults) > 0 {
			findings = append(findings, f)
		}
	}
	return findings
}

// lintFindings has no change to go by. What a later form has in addition is often meant, so it is only noted.
func lintFindings(lags []copies.Lag) (findings []rules.Finding) {
	for _, g := range group(lags) {
		f := g.difference()
		if l := g[0]; l.Dropped && !l.From.Generates(l.To) {
			f.Level, f.Repairs = report.Note, func() []object.Repair { return proposed(g.repairs()) }
		}
		findings = append(findings, f)
	}
	return findings
}

func proposed(repairs []object.Repair) []object.Repair {
	for i := range repairs {
		repairs[i].Proposal = true
	}
	return repairs
}

func (g lagging) difference() rules.Finding {
	f, l := g.finding("old "), g[0]
	first, what := ruleset.Sorted(l.Permissions)[0], describe(g.permissions(), 3)
	if !l.Dropped {
		f.At, f.Message = l.Stated.Lines(first)[0], fmt.Sprintf("%s %s %s, but %s. %s", capital(from(l)), has(l.From), what, g.lacks(), g.remedy())
		return f
	}
	role := l.Roles[slices.IndexFunc(l.Roles, func(r *copies.Role) bool { return r.Permissions().Has(first) })]
	f.At, f.Unit = role.Lines(first)[0], l.To.Folder()
	f.Message = fmt.Sprintf("%s %s %s, and %s %s not. %s", capital(g.to()), has(l.To), what, from(l), agree(l.From, "does", "do"), g.remedy())
	return f
}

func (g lagging) moved() string {
	l, what := g[0], describe(g.permissions(), 3)
	if l.IsOfScope() {
		what += " in the whole cluster"
	}
	if !l.Dropped {
		return fmt.Sprintf("%s now %s %s, but %s.", capital(from(l)), has(l.From), what, g.lacks())
	}
	return fmt.Sprintf("%s no longer %s %s, but %s still %s.", capital(from(l)), has(l.From), what, g.to(), has(l.To)+" that")
}

func (g lagging) lacks() string {
	l := g[0]
	if l.IsOfScope() {
		return g.to() + " " + has(l.To) + " that only in a namespace"
	}
	text := g.to() + " " + agree(l.To, "does", "do") + " not"
	if (l.From.Form == copies.Markers) != (l.To.Form == copies.Markers) {
		text += agree(l.To, " grant that", " ask for that")
	}
	if l.To.Form == copies.Chart && l.To.Twin == nil && !l.IsWithinChart() {
		text += " under any values"
	}
	return text
}

func from(l copies.Lag) string {
	if l.IsWithinChart() {
		return roleName(l.Stated)
	}
	if l.From.Form == copies.Generated || l.From.Form == copies.Manifests {
		return object.Quote(l.Stated.File)
	}
	return l.From.Describe()
}

func (g lagging) to() string {
	switch l := g[0]; {
	case l.IsWithinChart() && l.To.Twin != nil:
		return roleName(l.Roles[0]) + ", which takes its place " + l.To.When() + ","
	case l.IsWithinChart():
		return roleName(l.Roles[0]) + ", whose place it takes " + l.From.When() + ","
	case l.To.Twin != nil:
		return "the Role that " + l.To.Describe() + " installs " + l.To.When()
	case l.To.Form == copies.Generated || l.To.Form == copies.Manifests:
		return object.List(object.Quoted(g.files()))
	default:
		return l.To.Describe()
	}
}

// describe spells out permissions that fit in some rules, and counts others.
func describe(permissions ruleset.Set, mostRules int) string {
	if len(ruleset.Regroup(permissions)) <= mostRules {
		return ruleset.Describe(permissions)
	}
	return object.Count(len(permissions), "permission") + " on " + object.List(object.Quoted(ruleset.Targets(permissions)))
}

func roleName(r *copies.Role) string { return r.Kind + " " + object.Quote(r.Name) }

func agree(c *copies.Copy, singular, plural string) string {
	if c.Form == copies.Markers {
		return plural
	}
	return singular
}

func has(c *copies.Copy) string { return agree(c, "grants", "ask for") }

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

func (g lagging) changes() (changes []copies.Change) {
	for _, l := range g {
		changes = append(changes, l.Changes()...)
	}
	return changes
}

func (g lagging) files() (files []string) {
	for _, c := range g.changes() {
		files = object.AppendNew(files, c.Files()...)
	}
	return files
}

// remedy says what follows from a lag, and what to do.
func (g lagging) remedy() string {
	l, files := g[0], g.files()
	command, isGenerated := l.To.Regenerates(files[0])
	regenerate := "Regenerate it."
	if command != "" {
		regenerate = "Run " + object.Quote(command) + " to regenerate it."
	}
	switch {
	case l.To.IsForRelease() && command != "":
		return "Refresh it for the next release, with " + object.Quote(command) + "."
	case l.To.IsForRelease():
		return "Refresh it for the next release."
	case g.spreadsWildcard() && !l.To.Generates(l.From):
		return "List the permissions that the program needs, in both."
	case l.To.Generates(l.From) && l.Dropped:
		return "The file is generated from them, so it will get that back. Remove it from the markers, or regenerate the file."
	case l.To.Generates(l.From):
		return "The file is generated from them, so it will lose that. Add a marker."
	case l.To.Form == copies.Markers && l.Dropped:
		return "If the program still needs that, put it back; if not, remove it from the markers too."
	case l.To.Form == copies.Markers:
		return "If the program needs that, add a marker, so that the generated role has it too."
	case isGenerated && l.From.Form < l.To.Form && l.To.Form == copies.Chart:
		return "Its " + object.Quote(strings.TrimPrefix(files[0], l.To.Path+"/")) + " is generated. " + regenerate
	case isGenerated && l.From.Form < l.To.Form:
		return regenerate
	}
	if l.Dropped && l.IsOfScope() {
		return "If a namespace is enough, grant it only in a Role there too."
	}
	where := "there"
	if l.To.Form == copies.Chart {
		for i, file := range files {
			files[i] = strings.TrimPrefix(file, l.To.Path+"/")
		}
		where = "in " + object.List(object.Quoted(files))
	}
	if l.Dropped {
		return "If the program no longer needs that, remove it " + where + " too."
	}
	switch {
	case l.From.Run == nil && l.From.Account == "" && l.To.Account == "":
		return "Grant the same " + where + ", so that the role means the same in both."
	case l.Widens():
		return "Installed that way, the program is refused wherever it uses that. Grant the same " + where + "; a Role in that namespace is enough."
	}
	return "Installed that way, the program is refused wherever it uses that. Grant the same " + where + "."
}

// spreadsWildcard reports whether following would copy a wildcard that the program's own statement of its needs does not have.
func (g lagging) spreadsWildcard() bool {
	return !g[0].Dropped && g[0].To.Form < g[0].From.Form && len(ruleset.Filter(g.permissions(), func(p object.Permission) bool {
		return slices.Contains([]string{p.Verb, p.Resource, p.APIGroup}, rbac.All)
	})) > 0
}

func (g lagging) repairs() []object.Repair {
	l, what := g[0], describe(g.permissions(), 1)
	where := l.To.Describe()
	switch files := g.files(); {
	case l.IsWithinChart():
		where = "the " + l.Roles[0].Kind
	case l.To.Form != copies.Markers && l.To.Form != copies.Chart:
		where = object.List(object.Quoted(files))
	}
	title := "Add " + what + " to " + where
	switch {
	case l.Widens():
		title += ", for the whole cluster"
	case l.Dropped && l.IsOfScope():
		title = "Limit " + what + " to a namespace in " + where
	case l.Dropped:
		title = "Remove " + what + " from " + where
	}
	candidates := copies.Candidates(title, g.changes()...)
	for i := range candidates {
		// The edited copy may have mates of its own. They follow in the next round.
		candidates[i].Leaves = []string{missing.ID, leftover.ID, release.ID}
	}
	// To take away from the markers what only a chart has dropped, or from a ClusterRole what only its stand-in has, is a decision about the program.
	isDecision := l.To.IsForRelease() || (l.Dropped && (l.To.Form < l.From.Form || l.From.Twin != nil))
	isDecision = isDecision || l.Widens() || g.spreadsWildcard() // so is granting more than is known to be needed
	return []object.Repair{{Widens: !l.Dropped, Proposal: isDecision, Candidates: candidates}}
}
