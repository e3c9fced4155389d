package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

const (
	helmHook   = "helm.sh/hook"
	helmWeight = "helm.sh/hook-weight"
	helmPolicy = "helm.sh/hook-delete-policy"
	argoHook   = "argocd.argoproj.io/hook"
	argoWave   = "argocd.argoproj.io/sync-wave"
	argoPolicy = "argocd.argoproj.io/hook-delete-policy"
)

// schedule is when an installer creates an object.
type schedule struct {
	phases    []string // none for an ordinary object
	order     int      // its weight or wave
	transient bool     // it is deleted once its hooks have succeeded
	kept      bool     // it outlives the release
}

// installer is Helm or Argo CD.
type installer struct {
	name, hookKey, orderKey, orderWord string

	schedule func(*object.Object) schedule
	// absence says why an object does not exist when a pod runs in a phase, which is empty for an ordinary pod. It is empty if it does.
	absence func(needed, pod *object.Object, phase string) string
}

var (
	helm = installer{"Helm", helmHook, helmWeight, "weight", helmSchedule, helmAbsence}
	argo = installer{"Argo CD", argoHook, argoWave, "wave", argoSchedule, argoAbsence}
)

func listed(annotation string) []string {
	return strings.FieldsFunc(annotation, func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
}

func helmPhases(o *object.Object) []string {
	return listed(strings.ReplaceAll(strings.ToLower(o.Annotations[helmHook]), "test-success", "test"))
}

func isTest(o *object.Object) bool { return slices.Contains(helmPhases(o), "test") }

func helmSchedule(o *object.Object) schedule {
	weight, _ := strconv.Atoi(o.Annotations[helmWeight]) // Helm takes anything else for 0
	return schedule{
		phases: helmPhases(o), order: weight, kept: o.Annotations["helm.sh/resource-policy"] == "keep",
		transient: slices.Contains(listed(o.Annotations[helmPolicy]), "hook-succeeded"),
	}
}

// helmAbsence follows Helm's action package: the hooks of a phase run by weight, then name, then kind, and Helm waits
// for each Job and Pod. It deletes those that succeeded when the whole phase has.
func helmAbsence(needed, pod *object.Object, phase string) string {
	ours, theirs := helmSchedule(pod), helmSchedule(needed)
	if len(theirs.phases) == 0 {
		switch isCRD := strings.Contains("/"+needed.Template, "/crds/") && !strings.Contains(needed.Template, "templates/"); {
		case phase == "pre-install" && !isCRD:
			return "is no hook, so Helm creates it only after the `pre-install` hooks"
		case phase == "post-delete" && !isCRD && !theirs.kept:
			return "is no hook, so Helm has deleted it before the `post-delete` hooks"
		}
		return ""
	}
	isEarlier := func(other string) bool {
		return other != phase && phase != "pre-install" && (strings.HasSuffix(other, "-install") || other == strings.Replace(phase, "post-", "pre-", 1))
	}
	waits := pod.Kind == "Job" || pod.Kind == "Pod"
	switch {
	case slices.ContainsFunc(theirs.phases, isEarlier) && !theirs.transient:
		return ""
	case !slices.Contains(theirs.phases, phase):
		return otherPhases(theirs, slices.ContainsFunc(theirs.phases, isEarlier), "hook-succeeded")
	case !waits || cmp.Or(cmp.Compare(theirs.order, ours.order), cmp.Compare(needed.Name, pod.Name)) <= 0:
		return ""
	case theirs.order == ours.order:
		return "has the same weight and a later name, so Helm creates it only after the pod has finished"
	}
	return fmt.Sprintf("has weight %d against the pod's %d, so Helm creates it only after the pod has finished", theirs.order, ours.order)
}

func otherPhases(s schedule, wasCreated bool, policy string) string {
	if wasCreated {
		return "is a hook for " + object.QuoteAll(s.phases) + " that " + object.Quote(policy) + " has deleted by then"
	}
	return "is a hook only for " + object.QuoteAll(s.phases)
}

// argoPhases gives the order of Argo CD's phases, and the phases of Helm that it reads as each.
var (
	argoOrder  = []string{"PreSync", "Sync", "PostSync", "PreDelete", "PostDelete"}
	argoPhases = map[string]string{
		"pre-install": "PreSync", "pre-upgrade": "PreSync", "post-install": "PostSync", "post-upgrade": "PostSync", "pre-delete": "PreDelete", "post-delete": "PostDelete",
	}
)

func argoSchedule(o *object.Object) schedule {
	s := helmSchedule(o)
	for i, phase := range s.phases {
		s.phases[i] = cmp.Or(argoPhases[phase], "Skip")
	}
	if own := listed(o.Annotations[argoHook]); len(own) > 0 {
		s.phases = own
	}
	if wave, err := strconv.Atoi(o.Annotations[argoWave]); err == nil {
		s.order = wave
	}
	s.phases, s.transient = object.AppendNew(nil, s.phases...), s.transient || slices.Contains(listed(o.Annotations[argoPolicy]), "HookSucceeded")
	s.kept = s.kept || strings.Contains(o.Annotations["argocd.argoproj.io/sync-options"], "Delete=false")
	return s
}

// argoAbsence goes by phase and then wave. Within a wave RBAC comes first, and hooks are deleted only when the sync has ended.
func argoAbsence(needed, pod *object.Object, phase string) string {
	ours, theirs := argoSchedule(pod), argoSchedule(needed)
	now, isHook := slices.Index(argoOrder, cmp.Or(phase, "Sync")), len(theirs.phases) > 0
	if now < 0 || slices.Contains(theirs.phases, "Skip") {
		return "" // it runs after a failure, or someone else applies it
	}
	phases := theirs.phases
	if !isHook {
		phases = []string{"Sync"}
	}
	isEarlier := func(other string) bool { return slices.Contains(argoOrder[:now], other) }
	isSame, outlastsSync := slices.Contains(phases, argoOrder[now]), phase == "" || strings.HasSuffix(phase, "Delete")
	switch {
	case !isHook && phase == "PostDelete" && !theirs.kept:
		return "is no hook, so Argo CD has deleted it before the `PostDelete` hooks"
	case isHook && theirs.transient && outlastsSync && (phase == "" || !isSame):
		return otherPhases(theirs, true, "HookSucceeded")
	case slices.ContainsFunc(phases, isEarlier) || (isSame && (theirs.order <= ours.order || pod.Kind == "CronJob")):
		return ""
	case isSame:
		return fmt.Sprintf("is in wave %d and the pod in wave %d, so Argo CD creates it only once the pod is healthy", theirs.order, ours.order)
	case !isHook:
		return "is no hook, so Argo CD creates it only after the `PreSync` hooks"
	}
	return otherPhases(theirs, false, "")
}
