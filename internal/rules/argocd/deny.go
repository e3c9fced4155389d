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

func (j *judge) ineffectiveDenies(lines []*argopolicy.Line) {
	judged := map[*argopolicy.Line]bool{}
	for _, l := range lines {
		judged[l] = true
	}
	for _, leak := range j.Leaks() {
		if !judged[leak.Deny] {
			continue
		}
		f := j.about(ineffectiveDeny, leak.Deny, j.triggers(leak)...)
		f.Key += fmt.Sprint("\n", leak.Way)
		var names []string
		for _, subject := range leak.Subjects {
			if subject == "" {
				names = append(names, report.Everyone.Who(""))
			} else {
				names = append(names, quote(subject))
			}
		}
		f.Message = fmt.Sprintf("despite this deny, %s can still %s. ", some(names), asVerbs(leak.Describe()))
		map[argopolicy.Way]func(*rules.Finding, *argopolicy.Leak){
			argopolicy.ByDefaultRole: j.pastDefaultRole, argopolicy.ByInheritance: j.pastInheritance, argopolicy.ByOpenLogs: j.pastOpenLogs, argopolicy.ByWildcard: j.pastWildcard,
		}[leak.Way](&f, leak)
		j.add(f)
	}
}

// triggers returns the changes that may have opened a way past an old deny.
func (j *judge) triggers(leak *argopolicy.Leak) []argopolicy.Cause {
	var causes []argopolicy.Cause
	switch was := j.diff.Base.Modes; {
	case leak.Way == argopolicy.ByDefaultRole:
		causes = append(causes, j.changed(argopolicy.DefaultKey))
	case leak.Way == argopolicy.ByInheritance && !was.Inherits:
		causes = append(causes, j.diff.ModeCause(argopolicy.InheritanceFlag))
	case leak.Way == argopolicy.ByOpenLogs && was.Logs:
		causes = append(causes, j.diff.ModeCause(argopolicy.LogsFlag))
	}
	way, _ := j.Reaches(leak.Subjects[0], leak.Deny.Subject)
	for _, l := range append([]*argopolicy.Line{leak.Allow}, way...) {
		if !j.diff.Base.Has(l) {
			causes = append(causes, argopolicy.Cause{At: l.At})
		}
	}
	return causes
}

func (j *judge) pastDefaultRole(f *rules.Finding, _ *argopolicy.Leak) {
	f.Message += fmt.Sprintf("The default role %s allows it, and Argo CD asks that role on its own, before any other. "+
		"Narrow `policy.default`, and grant the rest with `g` lines.", quote(j.DefaultRole()))
	j.offerNoDefault(f)
}

func (j *judge) offerNoDefault(f *rules.Finding) {
	role := j.RBAC[argopolicy.DefaultKey]
	j.offer(f, object.Repair{Proposal: true}, "Give no role by default", nil, func(d *draft) { d.rewrite(role, role.Key, "") })
}

func (j *judge) pastInheritance(f *rules.Finding, leak *argopolicy.Leak) {
	plain := quote(strings.TrimSuffix(leak.Action, "/"))
	f.Message += fmt.Sprintf("Inheritance is on, so Argo CD first asks for a plain %s, finds it in %s, and never looks at the deny. ", plain, describe(leak.Allow))
	if !j.Version.AtLeast(2, 14) {
		f.Message += fmt.Sprintf("%s cannot turn that off: upgrade to 2.14 or later, or take the plain %s away.", j.Version, plain)
		f.NoFix = "the flag that turns inheritance off needs Argo CD 2.14"
		return
	}
	if _, isSet := j.Settings[argopolicy.InheritanceFlag]; j.Operated && !isSet {
		f.Message += "The operator turns inheritance on in every version. "
	}
	f.Message += "Set " + quote(argopolicy.InheritanceFlag) + " to `\"true\"` in " + j.settingsPlace() + "." + j.whoLoses(argopolicy.InheritanceFlag, leak)
	j.offerFlag(f, "Turn inheritance off", argopolicy.InheritanceFlag, inheritanceChange, ineffectiveDeny)
}

func (j *judge) pastOpenLogs(f *rules.Finding, leak *argopolicy.Leak) {
	f.Message += fmt.Sprintf("%s does not enforce `logs` by default, so whoever can get an application can read its logs. Set %s to `\"true\"` in %s.%s",
		j.Version, quote(argopolicy.LogsFlag), j.settingsPlace(), j.whoLoses(argopolicy.LogsFlag, leak))
	j.offerFlag(f, "Enforce logs", argopolicy.LogsFlag, logsChange, ineffectiveDeny)
}

func (j *judge) settingsPlace() string {
	if j.Operated {
		return "`spec.extraConfig`"
	}
	return "`argocd-cm`"
}

func (j *judge) offerFlag(f *rules.Finding, title, flag string, leaves ...*rules.Rule) {
	j.offer(f, object.Repair{Proposal: true}, title, leaves, func(d *draft) { d.setFlag(j.Instance, flag, "true") })
	if len(j.Settings) == 0 && j.SettingsSlot.At.Line == 0 {
		f.NoFix = "the repository sets no key of `argocd-cm` that the flag could go beside"
	}
}

// whoLoses says, as a sentence, who else would lose access if a flag were true.
func (j *judge) whoLoses(flag string, leak *argopolicy.Leak) string {
	if j.Policy == j.diff.Base {
		return "" // the base's messages are not shown
	}
	if _, known := j.losers[flag]; !known {
		j.losers[flag] = who(argopolicy.Compare(j.Instance, j.WithSetting(flag, "true")).Changes)
	}
	if j.losers[flag] == "" {
		return ""
	}
	what := "edit or delete the resources inside applications, wherever no `update/*` or `delete/*` line allows it"
	if leak.Way == argopolicy.ByOpenLogs {
		what = "read the logs that no `logs, get` line allows"
	}
	return fmt.Sprintf(" Then %s can no longer %s.", j.losers[flag], what)
}

func (j *judge) pastWildcard(f *rules.Finding, leak *argopolicy.Leak) {
	action := leak.Action + "*"
	f.Level = report.Warning
	f.Message += fmt.Sprintf("Those are asked for as %s, which %s allows and a plain %s does not deny. Deny %s too.",
		quote(leak.Action+"GROUP/KIND/NAMESPACE/NAME"), describe(leak.Allow), quote(strings.TrimSuffix(leak.Action, "/")), quote(action))
	var added []string
	for _, verb := range []string{"update", "delete"} {
		if argopolicy.Matches(leak.Deny.Action, verb) {
			added = append(added, with(argopolicy.ParseLine(with(leak.Deny, resourceField, argopolicy.Applications)), actionField, verb+"/*"))
		}
	}
	j.offer(f, object.Repair{}, "Deny "+quote(action)+" too", nil, func(d *draft) { d.addBelow(leak.Deny, slices.Compact(added)...) })
}

func describe(l *argopolicy.Line) string {
	if l.IsBuiltIn() {
		return quote(l.Subject)
	}
	return quote(l.Text)
}
