package module

import (
	"cmp"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// resourceGrants returns the rules of each role of a lineage, by key, in the order of the file.
func (c *compiler) resourceGrants(lineage deckhouse.Lineage) map[string][]declaration.Grant {
	grants := map[string][]declaration.Grant{}
	for i, r := range c.File.Resources {
		for key, verbs := range r.Verbs(lineage) {
			entry := yamlfile.Path{"resources", i}
			grant := declaration.Grant{
				Rule:  rbacv1.PolicyRule{APIGroups: []string{r.Group}, Resources: []string{r.Resource}, Verbs: slices.Sorted(slices.Values(verbs))},
				When:  r.When,
				Entry: entry,
				Path:  entry.To(string(lineage), key),
			}
			grant.At = c.Span(grant.Path)
			if r.When != "" {
				grant.WhenAt = c.Span(entry.To("when"))
			}
			grants[key] = append(grants[key], grant)
		}
	}
	return grants
}

// userRole makes a ClusterRole of the grants. If all have a condition, so has the role, lest it render empty.
func userRole(name string, grants []declaration.Grant) declaration.Object {
	role := declaration.Object{Grants: grants, At: grants[0].At}
	role.ID = object.ID{Kind: object.ClusterRole, Name: name}
	slices.SortStableFunc(grants, func(a, b declaration.Grant) int {
		return cmp.Or(slices.Compare(a.Rule.APIGroups, b.Rule.APIGroups), slices.Compare(a.Rule.Resources, b.Rule.Resources))
	})
	var conditions []string
	for _, grant := range grants {
		if grant.When == "" {
			return role
		}
		if !slices.Contains(conditions, grant.When) {
			conditions = append(conditions, grant.When)
		}
	}
	role.When, role.WhenAt = declaration.AnyOf(conditions), grants[0].WhenAt
	if len(conditions) == 1 {
		for i := range grants {
			grants[i].When = ""
		}
	}
	return role
}

func (c *compiler) legacyRoles() {
	grants := c.resourceGrants(deckhouse.LegacyLineage)
	for _, level := range deckhouse.LegacyLineage.Levels() {
		if len(grants[level]) == 0 {
			continue
		}
		source := declaration.Source{Entry: grants[level][0].Entry, Lineage: deckhouse.LegacyLineage, Key: level}
		role := userRole(deckhouse.LegacyRoleName(c.module.Name, level), grants[level])
		role.Class, role.Source = declaration.LegacyRole, source
		role.Annotations = map[string]string{deckhouse.AccessLevelAnnotation: level}
		c.add("user-authz-cluster-roles.yaml", role)
	}
}

var moduleConfigVerbs = map[string][]string{"viewer": deckhouse.ReadVerbs, "manager": {"create", "delete", "patch", "update"}}

func (c *compiler) capabilities(lineage deckhouse.Lineage, dir string) {
	grants := c.resourceGrants(lineage)
	if lineage == deckhouse.SystemLineage && len(c.Subsystems) > 0 {
		for key, verbs := range moduleConfigVerbs {
			rule := rbacv1.PolicyRule{APIGroups: []string{"deckhouse.io"}, Resources: []string{"moduleconfigs"}, ResourceNames: []string{c.module.Name}, Verbs: verbs}
			grants[key] = append(grants[key], declaration.Grant{Rule: rule, Implied: true, At: c.Span(yamlfile.Path{"apiVersion"})})
		}
	}
	for key := range grants {
		c.add("rbacv2/"+dir+"/"+deckhouse.ActionOf(key)+".yaml", c.capability(lineage, key, grants[key]))
	}
}

func (c *compiler) capability(lineage deckhouse.Lineage, key string, grants []declaration.Grant) declaration.Object {
	module, action := c.module.Name, deckhouse.ActionOf(key)
	name := string(lineage) + "." + action
	entry, described := c.File.Capabilities[name]
	at := yamlfile.Path{"capabilities", name}

	role := userRole("d8:"+string(lineage)+"-capability:"+module+":"+action, grants)
	role.Class, role.Source = declaration.Capability, declaration.Source{Entry: at, Labels: at.To("labels"), Lineage: lineage, Key: key}
	if described {
		role.At = c.Span(at)
	}
	if i := slices.IndexFunc(grants, func(g declaration.Grant) bool { return g.Implied }); i >= 0 {
		grants[i].At = role.At
	}
	if !lineage.Has(key) {
		role.Source.Level = at.To("level")
	}

	role.Labels = map[string]string{deckhouse.KindLabel: "capability", deckhouse.ScopeLabel: string(lineage), deckhouse.MarkerLabel: string(lineage) + "-capability." + module + "." + action}
	maps.Copy(role.Labels, entry.Labels)
	collectors := []string{string(lineage)}
	if lineage == deckhouse.SystemLineage {
		collectors = c.Subsystems
		if c.module.Namespace != "default" {
			role.Labels[deckhouse.NamespaceLabel] = c.module.Namespace
		}
	}
	for _, collector := range collectors {
		role.Labels[deckhouse.EdgeLabel(collector)] = cmp.Or(entry.Level, key)
	}

	texts, fixed := FixedTexts(module)[name]
	if !fixed {
		texts, role.Source.Texts = entry, at
	}
	role.Annotations = texts.Annotations()
	return role
}

// Annotations returns the four localized texts.
func (e CapabilityEntry) Annotations() map[string]string {
	return map[string]string{
		deckhouse.TextAnnotation("en", "title"): e.Title.EN, deckhouse.TextAnnotation("en", "description"): e.Description.EN,
		deckhouse.TextAnnotation("ru", "title"): e.Title.RU, deckhouse.TextAnnotation("ru", "description"): e.Description.RU,
	}
}

// FixedTexts returns the texts that the format dictates for a module, by "<lineage>.<action>".
func FixedTexts(m string) map[string]CapabilityEntry {
	title := func(en, ru string) Text { return Text{"Module " + m + ": " + en, "Модуль " + m + ": " + ru} }
	return map[string]CapabilityEntry{
		"namespace.view": {
			Title:       title("view", "просмотр"),
			Description: Text{"Read-only access to " + m + " resources in a namespace.", "Доступ только на чтение к ресурсам модуля " + m + " в пространстве имён."},
		},
		"namespace.edit": {
			Title:       title("edit", "редактирование"),
			Description: Text{"Manage " + m + " resources in a namespace.", "Управление ресурсами модуля " + m + " в пространстве имён."},
		},
		"system.view": {
			Title:       title("view configuration", "просмотр конфигурации"),
			Description: Text{"Read-only access to the " + m + " module configuration.", "Доступ только на чтение к конфигурации модуля " + m + "."},
		},
		"system.edit": {
			Title:       title("edit configuration", "управление конфигурацией"),
			Description: Text{"Manage the " + m + " module configuration.", "Управление конфигурацией модуля " + m + "."},
		},
	}
}
