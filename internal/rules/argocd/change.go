package argocd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/argopolicy"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

func (j *judge) changes(test func(argopolicy.Change) bool) []argopolicy.Change {
	var found []argopolicy.Change
	for _, c := range j.diff.Changes {
		if test(c) {
			found = append(found, c)
		}
	}
	return found
}

func causeOf(c argopolicy.Change) argopolicy.Cause { return c.Cause }

// modeChanges reports who gains or loses because inheritance or the enforcement of logs flips.
func (j *judge) modeChanges() {
	was, is := j.diff.Base.Modes, j.Modes
	inside := j.changes(func(c argopolicy.Change) bool { return c.ByModes && c.Inside() && was.Inherits != is.Inherits })
	logs := j.changes(func(c argopolicy.Change) bool {
		return c.ByModes && c.Resource.Name == argopolicy.Logs && was.Logs != is.Logs
	})
	// An upgrade takes both away at once, and two patches to neighbouring lines would not apply one after the other.
	lost := slices.DeleteFunc(slices.Concat(inside, logs), func(c argopolicy.Change) bool { return c.Gained })
	if len(inside) > 0 {
		why := "Inheritance is now off, so a plain `update` or `delete` no longer covers the resources inside an application"
		if is.Inherits {
			why = "Inheritance is now on, so a plain `update` or `delete` also covers the resources inside an application, whatever a fine-grained line denies"
		}
		j.modeChange(inheritanceChange, argopolicy.InheritanceFlag, why, inside, lost)
	}
	if len(logs) > 0 {
		why := "Logs are now enforced, so reading them takes `logs, get` besides `applications, get`"
		if !is.Logs {
			why = "Logs are no longer enforced, so whoever can get an application can read its logs"
		}
		j.modeChange(logsChange, argopolicy.LogsFlag, why, logs, lost)
	}
}

func (j *judge) modeChange(rule *rules.Rule, flag, why string, changes, lost []argopolicy.Change) {
	cause := j.diff.ModeCause(flag)
	f := j.causedBy(rule, fmt.Sprint(changes[0].Gained), cause)
	if cause.At == j.Version.At {
		why = fmt.Sprintf("This moves from %s to %s. %s", j.diff.Base.Version, strings.TrimPrefix(j.Version.String(), "Argo CD "), why)
	}
	if changes[0].Gained {
		f.Message = fmt.Sprintf("%s can now %s. %s. If that is not meant, set %s to `\"true\"`.", who(changes), asVerbs(argopolicy.Describe(changes)), why, quote(flag))
		j.offerFlag(&f, "Keep the stricter behaviour", flag)
	} else {
		f.Message = fmt.Sprintf("%s can no longer %s. %s. If that access is still intended, grant it with lines of its own.", who(changes), asVerbs(argopolicy.Describe(changes)), why)
		j.offer(&f, object.Repair{Proposal: true}, "Keep that access, if it is still intended", nil, func(d *draft) { j.restore(d, lost) })
	}
	j.add(f)
}

// restore writes, below each line that used to bring a loss with it, the line that now says so, and likewise for its exceptions.
func (j *judge) restore(d *draft, lost []argopolicy.Change) {
	added := map[*argopolicy.Line][]string{}
	written := map[string]bool{}
	for _, c := range lost {
		for _, l := range j.diff.Inherited(c) {
			action := c.Action
			if c.Inside() {
				action += "*"
			}
			text := with(argopolicy.ParseLine(with(l, resourceField, c.Resource.Name)), actionField, action)
			if !written[l.Project+text] {
				written[l.Project+text], added[l] = true, append(added[l], text)
			}
		}
	}
	for _, l := range j.lines {
		if added[l] != nil {
			d.addBelow(l, added[l]...)
		}
	}
}

func (j *judge) openToEveryone() {
	anonymous := j.changes(func(c argopolicy.Change) bool { return c.Gained && c.Kind == report.Anonymous })
	everyone := j.changes(func(c argopolicy.Change) bool {
		return c.Gained && c.Kind == report.Everyone && c.Action != "get" &&
			!slices.ContainsFunc(anonymous, func(other argopolicy.Change) bool { return other.Region == c.Region })
	})
	for _, changes := range object.GroupBy(slices.Concat(anonymous, everyone), causeOf) {
		writes := slices.DeleteFunc(slices.Clone(changes), func(c argopolicy.Change) bool { return c.Action == "get" })
		level := report.Error
		if len(writes) == 0 {
			writes, level = changes, report.Warning
		}
		f := j.causedBy(adminForEveryone, factOf(writes[0]), changes[0].Cause)
		f.Level, f.Faults = level, factsOf(writes)
		f.Message = fmt.Sprintf("%s %s. That comes with the default role %s, which no other role's deny limits. Leave `policy.default` empty, and assign roles with `g` lines.",
			whoGains(changes[:1]), j.gains(writes), quote(j.DefaultRole()))
		if flag := j.Settings[argopolicy.AnonymousFlag]; changes[0].Cause.At == flag.At {
			f.Message = fmt.Sprintf("%s %s. Anonymous callers get the default role, which is %s. Turn %s off, or leave `policy.default` empty.",
				whoGains(changes[:1]), j.gains(writes), quote(j.DefaultRole()), quote(flag.Key))
		}
		j.offerNoDefault(&f)
		j.add(f)
	}
}

// wasDormant reports whether the holder had exec all along, and only the terminal is new.
func wasDormant(c argopolicy.Change) bool {
	return c.ByModes && c.Resource.Name == argopolicy.Exec
}

func (j *judge) gains(changes []argopolicy.Change) string {
	if role := j.diff.WholeRole(changes[0]); role != "" {
		return quote(role)
	}
	return argopolicy.Describe(changes)
}

func factOf(c argopolicy.Change) string {
	return strings.Join([]string{string(c.Kind), c.Name, c.Resource.Name, c.Actions, c.Objects}, "\n")
}

func factsOf(changes []argopolicy.Change) []string {
	facts := make([]string, len(changes))
	for i, c := range changes {
		facts[i] = factOf(c)
	}
	return facts
}

// danger says what a permission leads to, or "" if it is not sensitive.
func danger(c argopolicy.Change) string {
	project, _, _ := strings.Cut(c.Objects, "/")
	switch name := c.Resource.Name; {
	case c.Action == "get":
	case name == argopolicy.Exec && c.Dormant:
		return "That opens a shell in the applications' pods as soon as `exec.enabled` is true"
	case name == argopolicy.Exec:
		return "That opens a shell in the applications' pods, with their Secrets and ServiceAccounts"
	case name == "accounts":
		return "That sets the passwords of local accounts and issues their tokens"
	case name == argopolicy.Projects:
		return "A project says what may be deployed where, and has roles and tokens of its own"
	case c.Resource.Shape == argopolicy.Address:
		return "That decides where Argo CD deploys, or what it deploys from"
	case c.Resource.Shape == argopolicy.InProject && project == "*" && slices.Contains([]string{"create", "update", "override"}, c.Action):
		return "That deploys anything that the most permissive project allows"
	}
	return ""
}

func (j *judge) sensitiveGrants() {
	sensitive := j.changes(func(c argopolicy.Change) bool {
		return c.Gained && c.Name != "" && danger(c) != "" && !wasDormant(c) && !slices.Contains(j.pass.Trusted, c.Name)
	})
	for _, changes := range object.GroupBy(sensitive, causeOf) {
		f := j.causedBy(sensitiveGrant, factOf(changes[0]), changes[0].Cause)
		why, remedy := danger(changes[0]), "Narrow the action or the object"
		if j.diff.WholeRole(changes[0]) == argopolicy.AdminRole {
			why, remedy = "That is full control of Argo CD, and so of every cluster that it manages", "Assign a narrower role"
		}
		f.Faults = factsOf(changes)
		f.Message = fmt.Sprintf("%s %s. %s. %s, or list the subject under `argocd.trustedSubjects`.", whoGains(changes), j.gains(changes), why, remedy)
		f.NoFix = "how much is needed is a decision for a person"
		j.add(f)
	}
}
