package module

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

const namePart = `[a-z0-9]([a-z0-9-]*[a-z0-9])?`

var (
	groupName = syntax{
		regexp.MustCompile(`^` + namePart + `(\.` + namePart + `)*$`).MatchString,
		"name one API group, such as `apps` or `example.io`, without a version",
	}
	resourceName = syntax{
		regexp.MustCompile(`^(\*|` + namePart + `)(/` + namePart + `)?$`).MatchString,
		"write the lowercase plural or `*`, then `/subresource` if there is one, and put the API group in `group`",
	}
	customAction = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
)

func (v *validator) resources() {
	seen := map[string]yamlfile.Path{}
	for i, r := range v.File.Resources {
		at := yamlfile.Path{"resources", i}
		v.optional(at.To("group"), r.Group, groupName)
		v.required(at.To("resource"), r.Resource, resourceName)
		if r.Resource != "" {
			v.unique(seen, at.To("resource"), r.Key())
		}
		v.condition(at, r.When)
		switch grants := r.Grants(); {
		case grants && r.NoAccess != "":
			v.refuse(at.To("noAccess"), "contradicts the access that the entry grants; remove one or the other")
		case !grants && r.NoAccess == "":
			v.refuse(at, "decides nothing; grant verbs under `namespace`, `system` or `legacy`, or give the reason for `noAccess`")
		}
		for _, lineage := range deckhouse.Lineages {
			for _, key := range object.SortedKeys(r.Verbs(lineage)) {
				v.levelKey(at.To(string(lineage), key), lineage, key)
				v.verbs(at.To(string(lineage), key), r.Verbs(lineage)[key])
			}
		}
		v.wildcard(at, r)
		v.scope(at, r)
	}
}

func (v *validator) levelKey(at yamlfile.Path, lineage deckhouse.Lineage, key string) {
	capability := string(lineage) + "." + key
	entry, described := v.File.Capabilities[capability]
	switch {
	case lineage == deckhouse.LegacyLineage && !lineage.Has(key):
		v.refuse(at, "is no legacy level; %s", suggest(key, lineage.Levels()))
	case lineage == deckhouse.LegacyLineage:
		if key == "SuperAdmin" {
			v.warn(at, "yields a role that the platform never collects, as it stops at `ClusterAdmin`; grant the verbs there, or remove the key")
		}
	case deckhouse.KeyOf(key) != key:
		v.refuse(at, "names an action where a level belongs; write %s", deckhouse.KeyOf(key))
	case lineage.Has(key):
		if !described && deckhouse.ActionOf(key) == key {
			v.refuse(at, "yields a capability that has no texts; add %s under `capabilities`, with `title` and `description` in `en` and `ru`", capability)
		}
	case !described:
		v.refuse(at, "is neither a level nor a custom action under `capabilities`; %s", suggest(key, slices.Concat(lineage.Levels(), v.customActions(lineage))))
	case entry.Level == "":
		v.refuse(at, "is a custom action with no level; give %s a `level` under `capabilities`", capability)
	}
}

func (v *validator) customActions(lineage deckhouse.Lineage) []string {
	var actions []string
	for _, name := range object.SortedKeys(v.File.Capabilities) {
		if action, found := strings.CutPrefix(name, string(lineage)+"."); found && !lineage.Has(deckhouse.KeyOf(action)) {
			actions = append(actions, action)
		}
	}
	return actions
}

func (v *validator) verbs(at yamlfile.Path, verbs []string) {
	if len(verbs) == 0 {
		v.refuse(at, "has no verbs; list them, or remove the key")
	}
	seen := map[string]yamlfile.Path{}
	for i, verb := range verbs {
		switch {
		case verb == "*":
			v.refuse(at.To(i), "is `*`, which would take in future verbs too; list those needed of %s", quoteAll(deckhouse.UserVerbs))
		case !slices.Contains(deckhouse.UserVerbs, verb):
			v.refuse(at.To(i), "is %s, which is no verb that users can be granted; %s", verb, suggest(verb, deckhouse.UserVerbs))
		default:
			v.unique(seen, at.To(i), verb)
		}
	}
}

func (v *validator) wildcard(at yamlfile.Path, r Resource) {
	if name, _, _ := strings.Cut(r.Resource, "/"); name != "*" {
		return
	}
	if plurals := v.CRDs.Plurals(r.Group); len(plurals) > 0 {
		v.refuse(at.To("resource"), "is a wildcard in a group whose CRDs the module ships; write an entry for each of %s", quoteAll(plurals))
	} else if r.Reason == "" {
		v.refuse(at.To("resource"), "is a wildcard with no `reason`; say why the resources cannot be listed")
	}
}

func (v *validator) scope(entry yamlfile.Path, r Resource) {
	at, scope := entry.To("scope"), r.ScopeAmong(v.CRDs)
	switch {
	case declaration.IsTODO(string(r.Scope)):
		v.suspend(at, "is an open decision; write `Namespaced` or `Cluster`")
	case r.Scope != "" && !r.Scope.IsValid():
		v.refuse(at, "is %s, which is no scope; %s", string(r.Scope), suggest(string(r.Scope), []string{string(declaration.Namespaced), string(declaration.Cluster)}))
	case r.Scope != "" && r.Scope != scope:
		v.refuse(at, "is %s, but %s has the scope %s; remove the key", string(r.Scope), r.Resource, string(scope))
	case scope == "" && r.NoAccess == "" && r.Resource != "":
		v.suspend(at, "is missing, and %s is neither built in nor a CRD of the module; check its name, or add `scope: Namespaced` or `scope: Cluster`", r.Key())
	}
	if scope == declaration.Cluster && len(r.Namespace) > 0 {
		v.refuse(entry.To("namespace"), "grants nothing, because %s is cluster-scoped and these roles are bound in a namespace; grant it under `system`", r.Resource)
	}
	if scope == declaration.Namespaced && len(r.System) > 0 {
		if r.Reason == "" {
			v.refuse(entry.To("system"), "grants %s in every namespace; say why in `reason`, or grant it under `namespace`", r.Resource)
		}
		v.takeover(entry.To("system"), r)
	}
}

// Whoever may change the first of these, or use the second at all, can act as a ServiceAccount.
var (
	takeoverByWriting = strings.Fields(`/pods /replicationcontrollers /podtemplates /secrets /serviceaccounts
		apps/deployments apps/replicasets apps/statefulsets apps/daemonsets batch/jobs batch/cronjobs
		rbac.authorization.k8s.io/roles rbac.authorization.k8s.io/rolebindings`)
	takeoverByUsing = strings.Fields(`/pods/exec /pods/attach /pods/portforward /pods/ephemeralcontainers /serviceaccounts/token`)
)

func (v *validator) takeover(at yamlfile.Path, r Resource) {
	for _, key := range object.SortedKeys(r.System) {
		var verbs []string
		for _, verb := range r.System[key] {
			if slices.Contains(takeoverByUsing, r.Key()) || slices.Contains(takeoverByWriting, r.Key()) && slices.Contains(deckhouse.WriteVerbs, verb) {
				verbs = append(verbs, verb)
			}
		}
		if len(verbs) > 0 {
			v.warn(at.To(key), "grants %s on %s in every namespace, so whoever has it could act as the module's ServiceAccounts, and the platform's linter refuses it; grant it under `namespace`",
				quoteAll(verbs), r.Resource)
		}
	}
}

func (v *validator) capabilities() {
	for _, name := range object.SortedKeys(v.File.Capabilities) {
		at := yamlfile.Path{"capabilities", name}
		prefix, action, _ := strings.Cut(name, ".")
		switch lineage := deckhouse.Lineage(prefix); {
		case lineage != deckhouse.NamespaceLineage && lineage != deckhouse.SystemLineage || action == "":
			v.refuse(at, "names no capability; write `namespace.<action>` or `system.<action>`")
		case deckhouse.ActionOf(action) != action:
			v.refuse(at, "names a level where an action belongs; write %s", prefix+"."+deckhouse.ActionOf(action))
		case !customAction.MatchString(action):
			v.refuse(at, "names no action; use lowercase letters, digits and `_`, starting with a letter")
		default:
			v.capability(at, lineage, action, v.File.Capabilities[name])
		}
	}
}

func (v *validator) capability(at yamlfile.Path, lineage deckhouse.Lineage, action string, entry CapabilityEntry) {
	key := deckhouse.KeyOf(action)
	hasFixedTexts := key != action
	v.labels(at.To("labels"), entry.Labels, deckhouse.LabelPrefix)
	switch {
	case lineage.Has(key):
		if entry.Level != "" {
			v.refuse(at.To("level"), "is for custom actions, and %s always has the level %s; remove the key", action, key)
		}
	case entry.Level == "":
		v.refuse(at.To("level"), "is missing; say which of %s collects this custom action", quoteAll(lineage.Levels()))
	case !lineage.Has(entry.Level):
		v.refuse(at.To("level"), "is %s, which is no level of %s; %s", entry.Level, string(lineage), suggest(entry.Level, lineage.Levels()))
	}
	texts := map[string]Text{"title": entry.Title, "description": entry.Description}
	for _, field := range object.SortedKeys(texts) {
		switch text := texts[field]; {
		case hasFixedTexts && text != Text{}:
			v.refuse(at.To(field), "cannot be set, because the texts of %s are the same in every module; remove the key", action)
		case hasFixedTexts:
		case text == Text{}:
			v.refuse(at.To(field), "is missing; give it in `en` and `ru`")
		default:
			v.required(at.To(field, "en"), text.EN, anyName)
			v.required(at.To(field, "ru"), text.RU, anyName)
		}
	}
	granted := slices.ContainsFunc(v.File.Resources, func(r Resource) bool {
		_, grants := r.Verbs(lineage)[key]
		return grants
	})
	if alwaysProduced := lineage == deckhouse.SystemLineage && hasFixedTexts; !granted && !alwaysProduced {
		v.refuse(at, "describes a capability that no resource grants; add %s under a resource's %s, or remove the entry", key, string(lineage))
	}
}
