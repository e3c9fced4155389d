package workload

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/risk"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// granting returns a repair that lets rights reach whom they were written for, with whatever risks they carry.
func granting(candidates ...object.Candidate) []object.Repair {
	for i := range candidates {
		for _, rule := range (rules.Set{{Checks: risk.Checks}}).Rules() {
			candidates[i].Leaves = append(candidates[i].Leaves, rule.ID)
		}
	}
	return []object.Repair{{Widens: true, Candidates: candidates}}
}

// scopes lets fields change in each object that a site renders.
func (c *checker) scopes(site rbac.Site, fields ...string) (scopes []object.Scope) {
	for _, m := range c.sites[site] {
		scopes = append(scopes, object.Scope{ID: m.In.ID, Fields: fields})
	}
	return scopes
}

// movedScopes lets each object of a site take any name and namespace that another site has.
func (c *checker) movedScopes(site rbac.Site, to ...object.ID) []object.Scope {
	scopes := c.scopes(site)
	for _, own := range slices.Clone(scopes) {
		for _, id := range to {
			scopes = append(scopes, object.Scope{ID: object.ID{Kind: own.ID.Kind, Namespace: id.Namespace, Name: own.ID.Name}},
				object.Scope{ID: object.ID{Kind: own.ID.Kind, Namespace: own.ID.Namespace, Name: id.Name}})
		}
	}
	return scopes
}

// assignment splits a line such as `- name: {{ .Values.name }} # why` around the value of a key. Flow style ends the value at a comma or a brace.
func assignment(key string) *regexp.Regexp {
	return regexp.MustCompile(`^((?:.*[\s{,])?"?` + key + `"?:\s+)((?:\{\{.*?\}\}|[^,}#\s]|\s+[^,}#\s{]|\s+\{\{.*?\}\})+)(.*)$`)
}

var (
	nameAssignment      = assignment(`(?:name|serviceAccount|serviceAccountName)`)
	namespaceAssignment = assignment(`namespace`)
	kindAssignment      = assignment(`kind`)
	rootValue           = regexp.MustCompile(`([\s({|-])\.(Values|Release|Chart|\s)`)
)

// spellings returns an expression as it is, and as it reads inside `range` or `with`.
func spellings(expression string) []string {
	return object.AppendNew(nil, expression, strings.ReplaceAll(rootValue.ReplaceAllString(expression, "$1$$.$2"), "$. ", "$ "))
}

// assign writes a value to a field. One that is absent goes on a line of its own, above a sibling.
func (c *checker) assign(field object.Node, pattern *regexp.Regexp, key, value string, sibling object.Node) []object.Edit {
	at := field.Origin()
	if field.Node == nil {
		at = sibling.Origin()
		line := c.line(at)
		indentation := line[:len(line)-len(strings.TrimLeft(line, " "))]
		return []object.Edit{c.sources.File(at.File).Insert(at.Line-1, indentation+key+": "+value+"\n")}
	}
	parts := pattern.FindStringSubmatch(c.line(at))
	if parts == nil {
		return nil
	}
	return yamledit.Replace(at.File, at.Line, parts[:1], []string{parts[1] + value + parts[3]})
}

// align gives one place the expression that another has for the name or the namespace.
func (c *checker) align(odd, right rbac.Mention) []object.Repair {
	var targets []object.ID
	for _, m := range c.sites[right.Site] {
		targets = object.AppendNew(targets, m.Of)
	}
	field, model, pattern, key := odd.Name(), right.Name(), nameAssignment, "serviceAccountName"
	sibling, changes := odd.In.PodSpec().Field("containers"), c.scopes(odd.Site, "spec", "subjects", "roleRef")
	if odd.Of.Name == right.Of.Name {
		field, model, pattern, key, sibling = odd.Namespace(), right.Namespace(), namespaceAssignment, "namespace", odd.In.Field("metadata", "name")
	}
	if odd.Part == rbac.Defines || (key == "namespace" && odd.Part != rbac.Subject) {
		changes = c.movedScopes(odd.Site, targets...)
	}
	expression := "{{ .Release.Namespace }}"
	if parts := pattern.FindStringSubmatch(c.line(model.Origin())); model.Node != nil && parts != nil {
		expression = parts[2]
	} else if model.Node != nil || key != "namespace" || !c.Unit.TakesValues() {
		return nil
	}
	var candidates []object.Candidate
	values := spellings(expression)
	if at := field.Origin(); !slices.ContainsFunc(c.sources.File(at.File).Around(at.Line), func(a *source.Arm) bool { return a.Head.Keyword != "if" }) {
		values = values[:1] // the dot is the chart's there, and a second proof would end as the first
	}
	for _, value := range values {
		candidates = append(candidates, object.Candidate{
			Title: "Write " + object.Quote(value) + ", as the " + right.In.Kind + " does", Edits: c.assign(field, pattern, key, value, sibling), Changes: changes,
		})
	}
	return granting(candidates...)
}

// alignAccount gives an account its pod's expression, and takes along the subjects that name the account.
func (c *checker) alignAccount(s *scene, account, pod rbac.Mention) []object.Repair {
	repairs := c.align(account, pod)
	if len(repairs) == 0 {
		return nil
	}
	for i := range repairs[0].Candidates {
		own := &repairs[0].Candidates[i]
		own.Leaves = append(own.Leaves, UnboundAccount.ID) // once the pods can start, it may show that a binding stays behind too
		for _, subject := range s.naming(account.Of, rbac.Subject) {
			for _, repair := range c.align(subject, pod) {
				other := repair.Candidates[min(i, len(repair.Candidates)-1)]
				own.Edits, own.Changes = object.AppendNew(own.Edits, other.Edits...), slices.Concat(own.Changes, other.Changes)
			}
		}
	}
	return repairs
}

// follow gives an account's new name to the pods and the subjects that still have the one which a pod names.
func (c *checker) follow(s *scene, pod, account rbac.Mention) []object.Repair {
	parts := nameAssignment.FindStringSubmatch(c.line(account.Name().Origin()))
	// Where the user may bring the account, the pod's expression must go on naming theirs.
	mayBeTheirs := c.isComputed(pod.Name()) && slices.ContainsFunc(c.scenes, func(other *scene) bool { return len(other.bySite[pod.Site]) > len(other.bySite[account.Site]) })
	if parts == nil || pod.Of.Name == account.Of.Name || mayBeTheirs {
		return nil
	}
	candidate := object.Candidate{Title: "Write " + object.Quote(parts[2]) + " in the pods and the bindings too"}
	for _, m := range s.mentions {
		// A kustomization has left a subject in the namespace that it was written with.
		if m.Part != rbac.Defines && (m.Of == pod.Of || (m.Part == rbac.Subject && m.Of.Name == pod.Of.Name && !c.Unit.TakesValues() && !s.has(m.Of, rbac.Defines))) {
			candidate.Edits = object.AppendNew(candidate.Edits, c.assign(m.Name(), nameAssignment, "name", parts[2], m.Name())...)
			candidate.Changes = append(candidate.Changes, c.scopes(m.Site, "spec", "subjects")...)
		}
	}
	return granting(candidate)
}

func (c *checker) rekind(ref rbac.Mention, kind string) []object.Repair {
	field := ref.In.Field("roleRef", "kind")
	return granting(object.Candidate{
		Title: "Set `roleRef.kind` to " + object.Quote(kind), Edits: c.assign(field, kindAssignment, "kind", kind, field), Changes: c.scopes(ref.Site, "roleRef"),
	})
}

func (c *checker) move(ref rbac.Mention, namespace string) []object.Repair {
	if slices.ContainsFunc(ref.In.Subjects, func(s rbacv1.Subject) bool { return s.Kind == object.ServiceAccount && s.Namespace == "" }) {
		return nil // the subject would move along
	}
	return granting(object.Candidate{
		Title: "Put the binding in " + object.Quote(namespace), Changes: c.movedScopes(ref.Site, object.ID{Namespace: namespace}),
		Edits: c.assign(ref.Namespace(), namespaceAssignment, "namespace", namespace, ref.In.Field("metadata", "name")),
	})
}

func (c *checker) mountToken(pod rbac.Mention) []object.Repair {
	spec := pod.In.PodSpec()
	if field := spec.Field(automountKey); field.Node != nil && c.isComputed(field) {
		return nil // the value is the place to decide that
	}
	edits := c.assign(spec.Field(automountKey), assignment(automountKey), automountKey, "true", spec.Field("containers"))
	return granting(object.Candidate{Title: "Mount the token in the pod", Edits: edits, Changes: c.scopes(pod.Site, "spec")})
}

// conditionOf returns the `if`s around an object as one condition. Other blocks have none that could be copied.
func (c *checker) conditionOf(m rbac.Mention) (when string, ok bool) {
	at := m.In.Field("kind").Origin()
	arms := c.sources.File(at.File).Around(at.Line)
	return source.Condition(arms), at.File == m.Template && !slices.ContainsFunc(arms, func(a *source.Arm) bool { return a.Head.Keyword != "if" })
}

// guard returns the ways to render an object exactly when a condition holds; with narrow, only when that holds besides its own.
func (c *checker) guard(o *object.Object, when string, narrow bool) (ways [][]object.Edit) {
	document, found := c.sources.DocumentOf(o)
	if !found {
		return nil
	}
	for _, way := range (source.Guarding{File: c.sources.File(o.Template), Spans: []object.Span{document.Span}, When: when, Keep: func(*source.Arm) bool { return narrow }}).Ways() {
		ways = append(ways, way.Edits)
	}
	return ways
}

var plainValue = regexp.MustCompile(`(not \(?)?(\$?\.Values\.([\w.]+))`)

// sameCondition gives an object the condition of its sibling.
func (c *checker) sameCondition(m, sibling rbac.Mention, widens bool) []object.Repair {
	when, ok := c.conditionOf(sibling)
	if !ok {
		return nil
	}
	// The object keeps its switch for leaving it to the user.
	own, _ := c.conditionOf(m)
	for _, match := range plainValue.FindAllStringSubmatch(own, -1) {
		if match[1] == "" && rbac.HandsOver(strings.Split(match[3], ".")) && !strings.Contains(when, match[2]) {
			when = source.Condition([]*source.Arm{{Tests: slices.DeleteFunc([]string{match[2], when}, func(test string) bool { return test == "" })}})
		}
	}
	var candidates []object.Candidate
	for _, edits := range c.guard(m.In, when, false) {
		candidates = append(candidates, object.Candidate{
			Title: "Give the " + m.In.Kind + " the condition of the " + sibling.In.Kind, Edits: edits, Changes: c.scopes(m.Site, object.Presence),
		})
	}
	if widens {
		return granting(candidates...)
	}
	return []object.Repair{{Candidates: candidates}}
}

// switchOff puts an account's bindings under the condition of its workload too.
func (c *checker) switchOff(s *scene, account object.ID, pod rbac.Mention) []object.Repair {
	when, ok := c.conditionOf(pod)
	candidate := object.Candidate{Title: "Bind the account only when " + object.Quote(when)}
	for _, subject := range s.naming(account, rbac.Subject) {
		ways := c.guard(subject.In, when, true)
		if !ok || when == "" || len(ways) == 0 || len(subject.In.Subjects) > 1 {
			return nil
		}
		candidate.Edits, candidate.Changes = object.AppendNew(candidate.Edits, ways[0]...), append(candidate.Changes, c.scopes(subject.Site, object.Presence)...)
	}
	return []object.Repair{{Candidates: []object.Candidate{candidate}}}
}

// reschedule gives what a hook misses the hook's phases and an earlier place, if all of that is a hook or needs only an earlier wave.
func (c *checker) reschedule(by installer, pod rbac.Mention, missed []late) []object.Repair {
	ours := by.schedule(pod.In)
	candidate := object.Candidate{Title: "Have " + by.name + " create the account and its RBAC before the pod"}
	for _, l := range missed {
		var changes []source.Metadatum
		theirs := by.schedule(l.In)
		if phases := object.AppendNew(slices.Clone(theirs.phases), ours.phases...); len(phases) > len(theirs.phases) && len(theirs.phases) > 0 {
			changes = append(changes, source.Metadatum{Map: "annotations", Key: by.hookKey, Value: new(strings.Join(phases, ","))})
		}
		if theirs.order > ours.order || (theirs.order == ours.order && by.name == helm.name && l.In.Name > pod.In.Name) {
			changes = append(changes, source.Metadatum{Map: "annotations", Key: by.orderKey, Value: new(strconv.Itoa(ours.order - 1))})
		}
		if len(changes) == 0 || (len(theirs.phases) == 0 && len(ours.phases) > 0 && !slices.Contains(ours.phases, "Sync")) {
			return nil
		}
		candidate.Edits = object.AppendNew(candidate.Edits, c.sources.SetMetadata(l.In, changes...)...)
		candidate.Changes = append(candidate.Changes, c.scopes(l.Site, "metadata.annotations")...)
	}
	return []object.Repair{{Candidates: []object.Candidate{candidate}}}
}
