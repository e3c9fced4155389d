package argocd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/argopolicy"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

var (
	projectWidened = &rules.Rule{
		ID: "argocd/project-widened", Level: report.Warning, Traits: report.Traits{NeedsApproval: true},
		Summary: "an AppProject lets its applications deploy to more places, or more cluster-wide kinds",
		Doc: "Argo CD applies them with its own access, so the project is all that confines those who can deploy in it. " +
			"It is a warning for every namespace, `kube-system` or Argo CD's own, for kinds that grant access or steer admission, and for a dropped exception; " +
			"else a note. Of a new project only the warnings are reported. List the namespaces and kinds that are needed.",
	}
	scopesChanged = &rules.Rule{
		ID: "argocd/scopes-changed", Level: report.Warning,
		Summary: "`scopes` changes which claims of a token are matched with the policy's subjects",
		Doc: "Whoever got a role through a dropped claim loses it, and an added claim gives roles to whoever has a subject's name in it, which is a note. " +
			"Keep `groups` in the list while the policy names groups.",
	}
)

// graveKinds are the cluster-wide ones that lead to all access.
var graveKinds = []argopolicy.Opening{
	{Outer: "rbac.authorization.k8s.io", Inner: object.ClusterRoleBinding}, {Outer: "rbac.authorization.k8s.io", Inner: object.ClusterRole},
	{Outer: "admissionregistration.k8s.io", Inner: "MutatingWebhookConfiguration"}, {Outer: "admissionregistration.k8s.io", Inner: "MutatingAdmissionPolicy"},
	{Outer: "security.openshift.io", Inner: object.Constraints}, {Outer: "user.openshift.io", Inner: object.UserGroup},
}

// widening is one way in which a project allows more.
type widening struct {
	argopolicy.Cause
	what    string // completes "may now deploy"
	isGrave bool
}

func (j *judge) widenedProjects() {
	for _, p := range j.Projects {
		var before argopolicy.Fence
		old := slices.IndexFunc(j.diff.Base.Projects, func(old *argopolicy.Project) bool { return old.Name == p.Name })
		if old >= 0 {
			before = j.diff.Base.Projects[old].Fence
		}
		found := widenings(before, p.Fence)
		first := slices.IndexFunc(found, func(w widening) bool { return w.isGrave })
		if len(found) == 0 || (old < 0 && first < 0) {
			continue
		}
		var phrases []string
		for _, w := range found {
			phrases = object.AppendNew(phrases, w.what)
		}
		f := j.causedBy(projectWidened, p.Name+"\n"+strings.Join(phrases, "\n"), found[max(first, 0)].Cause)
		f.Message = fmt.Sprintf("the applications of AppProject %s may now deploy %s.", quote(p.Name), some(phrases))
		if first < 0 {
			f.Level = report.Note
		} else {
			f.Message += " Argo CD applies them with its own access, which whoever can deploy in the project can then take over. List only the namespaces and kinds that are needed."
		}
		j.add(f)
	}
}

func widenings(before, after argopolicy.Fence) (found []widening) {
	reaches := func(o argopolicy.Opening, targets, denied []argopolicy.Opening) bool {
		return slices.ContainsFunc(argopolicy.Beyond(targets, denied), o.Covers)
	}
	for _, o := range argopolicy.Beyond(argopolicy.Beyond(after.Destinations, before.Destinations), after.Denied) {
		grave := []argopolicy.Opening{{Outer: o.Outer, Inner: "kube-system"}, {Outer: argopolicy.InCluster, Inner: after.Namespace}}
		if after.Namespace == "default" { // it names none
			grave[1].Inner = "argocd"
		}
		found = append(found, widening{argopolicy.Cause{At: o.At}, "to " + describeDestination(o), o.Inner == "*" || reaches(o, grave, after.Denied)})
	}
	for _, o := range argopolicy.Beyond(argopolicy.Beyond(after.Kinds, before.Kinds), after.DeniedKinds) {
		found = append(found, widening{argopolicy.Cause{At: o.At}, describeKind(o), reaches(o, graveKinds, after.DeniedKinds)})
	}
	// A dropped exception opens something only if the rest still allows that.
	lifted := func(was, is, allowed []argopolicy.Opening) []argopolicy.Opening {
		return slices.DeleteFunc(argopolicy.Beyond(was, is), func(o argopolicy.Opening) bool {
			return !slices.ContainsFunc(allowed, func(other argopolicy.Opening) bool { return other.Covers(o) || o.Covers(other) })
		})
	}
	for _, o := range lifted(before.Denied, after.Denied, after.Destinations) {
		found = append(found, widening{argopolicy.Cause{At: o.At, InBase: true}, "to " + describeDestination(o), true})
	}
	for _, o := range lifted(before.DeniedKinds, after.DeniedKinds, after.Kinds) {
		found = append(found, widening{argopolicy.Cause{At: o.At, InBase: true}, describeKind(o), true})
	}
	return found
}

func describeDestination(o argopolicy.Opening) string {
	every := func(noun, pattern string) string {
		if pattern == "*" {
			return "every " + noun
		}
		return noun + " " + quote(pattern)
	}
	return every("namespace", o.Inner) + " of " + every("cluster", o.Outer)
}

func describeKind(o argopolicy.Opening) string {
	switch {
	case o.Inner != "*":
		return "the cluster-wide kind " + quote(o.Inner)
	case o.Outer != "*":
		return "every cluster-wide kind of " + quote(cmp.Or(o.Outer, "core"))
	}
	return "every cluster-wide kind"
}

// scopesOf returns the claims that Argo CD reads besides the user's id, and whether they are known.
func scopesOf(rbac argopolicy.Settings) (scopes []string, known bool) {
	written := cmp.Or(rbac[argopolicy.ScopesKey].Value, "[groups]")
	err := yaml.Unmarshal([]byte(written), &scopes)
	return scopes, err == nil && rbac != nil && !argopolicy.IsUnresolved(written)
}

func (j *judge) changedScopes() {
	before, wasKnown := scopesOf(j.diff.Base.RBAC)
	after, isKnown := scopesOf(j.RBAC)
	var subjects []string
	for _, l := range j.lines {
		if l.IsAssignment() && !strings.HasPrefix(l.Fields[1], "role:") {
			subjects = object.AppendNew(subjects, quote(l.Fields[1]))
		}
	}
	if !wasKnown || !isKnown || len(subjects) == 0 || j.Guest {
		return
	}
	without := func(claims, others []string) []string {
		return object.Quoted(slices.DeleteFunc(slices.Clone(claims), func(claim string) bool { return slices.Contains(others, claim) }))
	}
	f := j.causedBy(scopesChanged, fmt.Sprint(after), j.changed(argopolicy.ScopesKey))
	switch dropped, added := without(before, after), without(after, before); {
	case len(dropped) > 0:
		f.Message = fmt.Sprintf("`scopes` no longer has %s, so whoever matched %s by that claim loses the role. Keep it in the list while the policy names such subjects.",
			some(dropped), some(subjects))
	case len(added) > 0:
		f.Level, f.Message = report.Note, fmt.Sprintf("`scopes` now has %s, so whoever matches %s by that claim gets the role too.", some(added), some(subjects))
	default:
		return
	}
	j.add(f)
}
