package argopolicy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// Cause is the line whose change brings something about.
type Cause struct {
	At     object.Origin
	InBase bool // head no longer has it
}

// SettingCause returns the line of a setting that differs between the sides, or the zero Cause.
func SettingCause(before, after Setting) Cause {
	switch {
	case before.Value == after.Value:
		return Cause{}
	case after.Key != "":
		return Cause{At: after.At}
	}
	return Cause{At: before.At, InBase: true}
}

// ModeCause returns the line that flipped the mode of a flag: the version's, if that alone would have, or else the flag's.
func (d *Diff) ModeCause(flag string) Cause {
	version := cmp.Or(Cause{At: d.Head.Version.At}, SettingCause(Setting{Value: d.Base.Version.Name, At: d.Base.Version.At}, Setting{}))
	was, upgraded := d.Base.Modes, d.Base.WithVersion(d.Head.Version).Modes()
	if (flag == InheritanceFlag && was.Inherits != upgraded.Inherits) || (flag == LogsFlag && was.Logs != upgraded.Logs) {
		return version
	}
	return cmp.Or(SettingCause(d.Base.Settings[flag], d.Head.Settings[flag]), version, Cause{At: d.Head.SettingsSlot.At})
}

// explain finds the role and the line behind a change.
func (d *Diff) explain(c Change) Change {
	request := c.Sample()
	allowing, denying := d.Base, d.Head
	if c.Gained {
		allowing, denying = d.Head, d.Base
	}
	allows, denies := allowing.deciding(c.Name, request, Allow), denying.deciding(c.Name, request, Deny)
	if len(allows) > 0 {
		if c.Line, c.Via = allows[0].Line, allows[0].via(); c.Name == "" {
			c.Via = allowing.DefaultRole()
		}
	}
	c.Dormant = c.Resource.Name == Exec && !allowing.Modes.Exec
	c.ByModes = d.switches(c.Holder, c.Operation) && d.allows(d.Head, c.Holder, request, d.Base.Modes) != c.Gained
	byLines := cmp.Or(novel(allows, denying, !c.Gained), novel(denies, allowing, c.Gained))
	byDefault := SettingCause(d.Base.RBAC[DefaultKey], d.Head.RBAC[DefaultKey])
	switch {
	case c.ByModes:
		c.Cause = d.ModeCause(d.flagOf(c))
	case c.Name == "":
		c.Cause = byDefault
	}
	c.Cause = cmp.Or(c.Cause, byLines, SettingCause(d.Base.RBAC[MatchModeKey], d.Head.RBAC[MatchModeKey]), byDefault)
	if c.Cause == (Cause{}) && d.Base.Version.Name+d.Base.Version.Source != d.Head.Version.Name+d.Head.Version.Source {
		c.Cause.At = d.Head.Version.At
	}
	if c.Cause == (Cause{}) && c.Line != nil {
		c.Cause = Cause{c.Line.At, !c.Gained}
	}
	return c
}

func (d *Diff) flagOf(c Change) string {
	switch {
	case c.Kind == report.Anonymous && d.Base.Modes.Anonymous != d.Head.Modes.Anonymous:
		return AnonymousFlag
	case c.Inside():
		return InheritanceFlag
	case c.Resource.Name == Logs:
		return LogsFlag
	case c.Resource.Name == Exec:
		return ExecFlag
	}
	return RollbackFlag
}

// deciding returns the lines of one effect that the server meets on the way to a request, the subject's own first.
func (p *Policy) deciding(subject string, r Request, effect string) []*grant {
	var found []*grant
	for _, asked := range slices.Concat(p.Modes.questions(r)...) {
		for _, name := range []string{subject, p.DefaultRole()} {
			grants := slices.DeleteFunc(p.meeting(name, asked), func(g *grant) bool { return g.Effect != effect || !p.matches(g.Line, asked) })
			slices.SortStableFunc(grants, func(a, b *grant) int { return cmp.Or(cmp.Compare(a.via(), b.via()), cmp.Compare(a.Key(), b.Key())) })
			found = append(found, grants...)
		}
	}
	return found
}

// novel returns the first line on the way to one of the grants that the other side lacks.
func novel(grants []*grant, other *Policy, inBase bool) Cause {
	for _, g := range grants {
		for _, l := range append([]*Line{g.Line}, g.through.lines()...) {
			if !l.IsBuiltIn() && !other.Has(l) {
				return Cause{l.At, inBase}
			}
		}
	}
	return Cause{}
}

// Inherited returns head's lines about the plain action that used to bring a lost permission with it: the allows, and the denies that limit them.
// Logs need no denies, since they still take `applications, get`.
func (d *Diff) Inherited(c Change) []*Line {
	plain := Region{Operation{resourceNamed(Applications), "get"}, "get", c.Objects}
	if c.Inside() {
		plain.Action, plain.Actions = c.plain(), c.plain()
	}
	var lines []*Line
	for _, g := range d.Head.holding(cmp.Or(c.Name, d.Head.DefaultRole())).grants {
		meets := slices.ContainsFunc(g.regions(g.project), func(r Region) bool {
			_, shared := r.meet(plain)
			return r.Operation == plain.Operation && shared
		})
		if meets && (g.Effect == Allow || (g.Effect == Deny && c.Inside())) {
			lines = append(lines, g.Line)
		}
	}
	return lines
}

// definitions gives each role what its own lines say, apart from the names of roles.
func (p *Policy) definitions() map[string]string {
	said := map[string][]string{}
	for _, l := range p.Lines() {
		switch {
		case !IsRole(l.Subject):
		case l.IsAssignment() && IsRole(l.Role) && l.Role != AdminRole && l.Role != ReadOnlyRole:
			said[l.Subject] = append(said[l.Subject], "g")
		default:
			said[l.Subject] = append(said[l.Subject], Format(l.Fields[2:]...))
		}
	}
	definitions := map[string]string{}
	for role, lines := range said {
		definitions[role] = strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), "\n")
	}
	return definitions
}

// FormerNames returns, for each role that was only renamed, its name in the base.
func (d *Diff) FormerNames() map[string]string {
	before, after := d.Base.definitions(), d.Head.definitions()
	gone := map[string][]string{}
	for _, role := range object.SortedKeys(before) {
		if after[role] == "" {
			gone[before[role]] = append(gone[before[role]], role)
		}
	}
	former := map[string]string{}
	for _, role := range object.SortedKeys(after) {
		if alike := gone[after[role]]; before[role] == "" && len(alike) > 0 {
			former[role], gone[after[role]] = alike[0], alike[1:]
		}
	}
	return former
}

// UnheldRoles lists the roles of head whose lines changed and that nobody holds.
func (d *Diff) UnheldRoles() []string {
	before, after, former := d.Base.definitions(), d.Head.definitions(), d.FormerNames()
	held := map[string]bool{}
	for _, subject := range append(d.Head.Subjects(), d.Head.DefaultRole()) {
		for name := range d.Head.reach(subject, "") {
			held[name] = true
		}
	}
	return slices.DeleteFunc(object.SortedKeys(after), func(role string) bool { return held[role] || before[cmp.Or(former[role], role)] == after[role] })
}
