package argocd

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/argopolicy"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

const earlyFlag = "server.rbac.enablev3"

var (
	parsedFlags = []string{argopolicy.InheritanceFlag, argopolicy.LogsFlag, argopolicy.RollbackFlag}
	exactFlags  = []string{argopolicy.ExecFlag, argopolicy.AnonymousFlag} // on only when exactly "true"
	rbacKeys    = []string{argopolicy.PolicyKey, argopolicy.DefaultKey, argopolicy.MatchModeKey, argopolicy.ScopesKey}
)

func (j *judge) settings() {
	for _, key := range j.RBAC.Keys() {
		j.rbacSetting(key, j.RBAC[key])
	}
	for _, key := range j.Settings.Keys() {
		j.generalSetting(key, j.Settings[key])
	}
	for _, s := range j.Retired {
		moved := map[string]string{"rbacConfig": "configs.rbac", "config": "configs.cm"}[s.Key]
		f := j.ignored(s, "the chart has not read %s since 6.0.0, so nothing under it applies. Move it to %s.", quote("server."+s.Key), quote(moved))
		f.Related = append(f.Related, j.Version.At.Span())
		j.add(f)
	}
	j.regexDefault()
	if s := j.Params[argopolicy.DisableAuthFlag]; strings.EqualFold(s.Value, "true") {
		f := j.causedBy(adminForEveryone, s.Key, argopolicy.Cause{At: s.At})
		f.Message = "anyone who reaches Argo CD's server can do everything. " + quote(s.Key) + " turns off both signing in and the policy."
		j.offer(&f, object.Repair{Proposal: true}, "Require signing in", nil, func(d *draft) { d.rewrite(s, s.Key, "false") })
		j.add(f)
	}
}

func (j *judge) ignored(s argopolicy.Setting, format string, arguments ...any) rules.Finding {
	f := j.causedBy(ignoredSetting, s.Key+"\n"+format, argopolicy.Cause{At: s.At})
	f.Message = fmt.Sprintf(format, arguments...)
	return f
}

// correct offers to make a setting count, which may bring any other finding.
func (j *judge) correct(f rules.Finding, s argopolicy.Setting, key, value string) {
	title := "Write " + quote(key)
	if key == s.Key {
		title = "Write " + quote(value)
	}
	j.offer(&f, object.Repair{Proposal: key != s.Key}, title, allBut(ignoredSetting), func(d *draft) { d.rewrite(s, key, value) })
	j.add(f)
}

func (j *judge) rbacSetting(key string, s argopolicy.Setting) {
	var scopes []string
	switch {
	case argopolicy.IsUnresolved(s.Value) && slices.Contains(rbacKeys, key):
	case slices.Contains(parsedFlags, key) || slices.Contains(exactFlags, key) || key == earlyFlag:
		j.add(j.ignored(s, "%s does nothing in `argocd-rbac-cm`. Move it to `argocd-cm`, which is `configs.cm` in the chart's values.", quote(key)))
	case key == argopolicy.ScopesKey && yaml.Unmarshal([]byte(s.Value), &scopes) != nil:
		f := j.ignored(s, "`scopes` must be a list, and is %s. Argo CD fails to parse it, and then does not load the policy.", quote(s.Value))
		f.Level = report.Error
		j.correct(f, s, s.Key, "["+strings.Trim(s.Value, "[] ")+"]")
	case key == argopolicy.MatchModeKey && !slices.Contains([]string{"", "glob", "regex"}, s.Value):
		j.add(j.ignored(s, "Argo CD takes the match mode %s for `glob`. Write `glob` or `regex`.", quote(s.Value)))
	case argopolicy.IsPolicyKey(key) || slices.Contains(rbacKeys, key):
	case strings.HasSuffix(key, ".csv") || (strings.HasPrefix(key, "policy") && len(s.Lines()) > 0 && s.Lines()[0].Fault == ""):
		name := strings.Trim(strings.TrimSuffix(strings.TrimPrefix(strings.Replace(key, ".csv", "", 1), "policy"), "policy"), "-_.")
		j.correct(j.ignored(s, "Argo CD does not read the key %s. Policy goes in `policy.csv` or `policy.NAME.csv`.", quote(key)), s, "policy."+name+".csv", s.Value)
	case nearest(key, rbacKeys) != "":
		meant := nearest(key, rbacKeys)
		j.correct(j.ignored(s, "Argo CD does not read the key %s. Did you mean %s?", quote(key), quote(meant)), s, meant, s.Value)
	}
}

func (j *judge) generalSetting(key string, s argopolicy.Setting) {
	_, err := strconv.ParseBool(s.Value)
	switch {
	case s.Value == "" || argopolicy.IsUnresolved(s.Value):
	case key == earlyFlag:
		j.correct(j.ignored(s, "no release of Argo CD reads %s. The flag is called %s.", quote(key), quote(argopolicy.InheritanceFlag)), s, argopolicy.InheritanceFlag, s.Value)
	case key == argopolicy.InheritanceFlag && !j.Version.AtLeast(2, 14):
		f := j.ignored(s, "%s does not read %s, so inheritance stays on. The flag needs 2.14.", j.Version, quote(key))
		f.Related = append(f.Related, j.Version.At.Span())
		j.add(f)
	case key == argopolicy.LogsFlag && j.Version.AtLeast(3, 0): // charts still set it
	case slices.Contains(parsedFlags, key) && err != nil:
		f := j.ignored(s, "%s is %s, which is no boolean, so the requests that depend on it fail. Write `\"true\"` or `\"false\"`.", quote(key), quote(s.Value))
		f.Level = report.Error
		j.add(f)
	case slices.Contains(exactFlags, key) && s.Value != "true" && !strings.EqualFold(s.Value, "false"):
		j.add(j.ignored(s, "%s is %s, and only `\"true\"` turns it on.", quote(key), quote(s.Value)))
	case argopolicy.IsPolicyKey(key) || key == argopolicy.DefaultKey || key == argopolicy.MatchModeKey:
		j.add(j.ignored(s, "%s does nothing in `argocd-cm`. Move it to `argocd-rbac-cm`, which is `configs.rbac` in the chart's values.", quote(key)))
	case strings.HasPrefix(key, "server.rbac.") && !slices.Contains(parsedFlags, key) && nearest(key, parsedFlags) != "":
		meant := nearest(key, parsedFlags)
		j.correct(j.ignored(s, "Argo CD does not read the key %s. Did you mean %s?", quote(key), quote(meant)), s, meant, s.Value)
	}
}
