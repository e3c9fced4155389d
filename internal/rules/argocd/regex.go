package argocd

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/argopolicy"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

const builtInsBreak = "The built-in roles are written with `*` and `*/*`, which are no regular expressions, so Argo CD refuses whoever meets them, the user `admin` too. " +
	"Define a role of your own with patterns such as `.*`, or stay in glob mode."

func isBuiltIn(role string) bool {
	return role == argopolicy.AdminRole || role == argopolicy.ReadOnlyRole
}

func (j *judge) regexLine(l *argopolicy.Line) bool {
	if !j.Modes.Regex {
		return false
	}
	f := j.about(regexMode, l, j.changed(argopolicy.MatchModeKey))
	if l.IsAssignment() {
		f.Message = fmt.Sprintf("%s gets nothing from %s in regex mode. %s", quote(l.Subject), quote(l.Role), builtInsBreak)
		j.offerGlobMode(&f)
		return isBuiltIn(l.Role) && j.add(f)
	}
	repaired := l
	for field := objectField; field >= resourceField; field-- {
		if pattern := l.Fields[field]; argopolicy.Expression(pattern) == nil {
			f.Message = fmt.Sprintf("%s is no regular expression, and the policy is in regex mode. Argo CD refuses %s every request that gets as far as this pattern, whatever its other lines allow.",
				quote(pattern), quote(l.Subject))
			repaired = argopolicy.ParseLine(with(repaired, field, anchored(pattern)))
		}
	}
	// Turning the mode on has one warning for all the lines that were there.
	if repaired == l && (l.Effect != argopolicy.Allow || isAnchored(l.Object) || j.diff.Base.Has(l)) {
		return false
	}
	if repaired == l {
		f.Level = report.Warning
		f.Message = fmt.Sprintf("%s allows every object that contains a match, since regex mode does not anchor patterns: `dev/*` matches `prod/devtools`.", quote(l.Object))
	}
	if !isAnchored(repaired.Object) {
		repaired = argopolicy.ParseLine(with(repaired, objectField, anchored(l.Object)))
	}
	j.offerLine(&f, l, "Write anchored regular expressions", all, repaired.Text)
	return j.add(f)
}

func isAnchored(pattern string) bool {
	return (strings.HasPrefix(pattern, "^") || strings.HasPrefix(pattern, ".*")) && (strings.HasSuffix(pattern, "$") || strings.HasSuffix(pattern, ".*"))
}

var globStar = regexp.MustCompile(`(^|[/_-])\*`)

// anchored returns the expression that matches the whole text, reading a `*` that repeats only a separator as a glob's.
func anchored(pattern string) string {
	pattern = globStar.ReplaceAllString(strings.TrimSuffix(strings.TrimPrefix(pattern, "^"), "$"), "$1.*")
	switch {
	case pattern == ".*":
		return pattern
	case strings.Contains(pattern, "|"):
		return "^(" + pattern + ")$"
	}
	return "^" + pattern + "$"
}

func (j *judge) offerGlobMode(f *rules.Finding) {
	if mode := j.RBAC[argopolicy.MatchModeKey]; !j.diff.Base.Modes.Regex && !j.pass.Lint {
		j.offer(f, object.Repair{Proposal: true}, "Stay in glob mode", nil, func(d *draft) { d.rewrite(mode, mode.Key, "glob") })
	}
}

func (j *judge) regexDefault() {
	if role := j.RBAC[argopolicy.DefaultKey]; j.Modes.Regex && isBuiltIn(role.Value) {
		f := j.causedBy(regexMode, "default "+role.Value, argopolicy.Cause{At: role.At})
		if mode := j.changed(argopolicy.MatchModeKey); mode.At.Line > 0 {
			f.Related, f.Decision = append(f.Related, mode.At.Span()), j.decision(mode)
		}
		f.Message = fmt.Sprintf("the default role %s grants nothing in regex mode. %s", quote(role.Value), builtInsBreak)
		j.offerGlobMode(&f)
		j.add(f)
	}
}

func (j *judge) regexTurnedOn() {
	said := slices.ContainsFunc(j.findings, func(f rules.Finding) bool { return f.Rule == regexMode && f.Level == "" })
	if j.Modes.Regex && !j.diff.Base.Modes.Regex && !said {
		f := j.causedBy(regexMode, "on", j.changed(argopolicy.MatchModeKey))
		f.Level = report.Warning
		f.Message = "every pattern now is a regular expression that is not anchored, so `dev/*` matches `prod/devtools` and `applications` matches `applicationsets`. " +
			"The built-in roles and the user `admin` stop working. Write each pattern like `^dev/.*$`."
		j.add(f)
	}
}
