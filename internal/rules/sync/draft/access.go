package draft

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/object"
)

// accessFile is the name of the file in which an `access` entry puts a role of that kind.
func accessFile(role *item) string {
	if role.Kind == object.Role {
		return deckhouse.ToUs
	}
	return deckhouse.ForUs
}

// isAccessInPlace reports whether an `access` entry would put a role and its binding where they are.
func (b *builder) isAccessInPlace(role, binding *item) bool {
	return role.Template == binding.Template && path.Base(role.Template) == accessFile(role) &&
		(role.Kind == object.ClusterRole || role.Namespace == b.module.Unit.Namespace)
}

// accessPair declares a binding that no account took, with its role.
func (b *builder) accessPair(binding *item) {
	role := b.exclusiveRole(binding)
	if !binding.IsBinding() || role == nil || (role.Kind == object.Role && role.Namespace != b.module.Unit.Namespace) {
		return
	}
	leave := func(reason string) { role.reason, binding.reason = reason, reason }
	metrics, isMetrics := metricsOf(role, binding)
	account := b.byID[compare.Subjects(binding.Object)[0]]
	switch {
	case account != nil && !account.used && bindsOnly(binding, account.ID) && !b.isAccessInPlace(role, binding):
		leave("it belongs to " + account.Describe() + ", which has no entry")
	case !b.canShare(role, labelsOf(binding.Object), annotationsOf(binding.Object)):
		leave("the role and its binding differ in aggregation labels, or in how Helm installs them")
	case isMetrics && role.presence.always() && b.metrics(metrics, role, binding):
	default:
		b.access(role, binding)
	}
}

// placeOf returns the `path` of a binding's entry. A folder that rbac.yaml cannot name gives none.
func (b *builder) placeOf(binding *item) string {
	folder := b.folder(binding.Template)
	if _, refusal := b.try(module.File{PrometheusAccess: module.MetricsList{{Name: "entry", Path: folder, Deployments: []string{"workload"}}}}); refusal != "" {
		return ""
	}
	return folder
}

// accessStem is how the names of a folder's Roles for others start.
func (b *builder) accessStem(folder string) string {
	return "access-to-" + cmp.Or(strings.ReplaceAll(folder, "/", "-"), b.module.Unit.Name)
}

func (b *builder) access(role, binding *item) {
	entry := module.Access{
		Path: b.placeOf(binding), When: b.when(binding), Labels: labelsOf(binding.Object), Annotations: annotationsOf(binding.Object),
		Subjects: subjectsOf(binding.Object), BindingName: unless(role.Name, binding.Name),
	}
	prefix := "d8:" + b.module.Unit.Name + ":"
	if role.Kind == object.Role {
		prefix, entry.NamespaceRules = b.accessStem(entry.Path)+"-", b.rulesOf(role)
	} else {
		entry.ClusterRules = b.rulesOf(role)
	}
	short := cmp.Or(strings.TrimPrefix(role.Name, prefix), role.Name)
	entry.Name = short
	for n := 2; slices.ContainsFunc(b.File.Access, func(other module.Access) bool { return other.Name == entry.Name }); n++ {
		entry.Name = short + "-" + strconv.Itoa(n)
	}
	if !role.presence.agrees(binding.presence) {
		entry.When = b.when(role) // the wider of the two; an exception gives the binding's
	}
	if prefix+entry.Name != role.Name || strings.HasPrefix(entry.Name, prefix) {
		entry.RoleName = role.Name
	}
	b.File.Access = append(b.File.Access, entry)
	use(role, binding)
}

var scrapers = []object.ID{
	{Kind: object.ServiceAccount, Namespace: "d8-monitoring", Name: "prometheus"},
	{Kind: "User", Name: "d8-monitoring:scraper"},
}

// metricsOf returns the workloads of a pair that grants what `prometheusAccess` does, and to whom it does.
func metricsOf(role, binding *item) (m module.Metrics, ok bool) {
	lists := map[string]*[]string{
		"daemonsets/prometheus-metrics": &m.DaemonSets, "deployments/prometheus-metrics": &m.Deployments, "statefulsets/prometheus-metrics": &m.StatefulSets,
	}
	for _, rule := range role.Rules {
		for _, p := range object.Permissions(rule) {
			if p.APIGroup != "apps" || p.Verb != "get" || p.ResourceName == "" || lists[p.Resource] == nil {
				return m, false
			}
			*lists[p.Resource] = object.AppendNew(*lists[p.Resource], p.ResourceName)
		}
	}
	subjects := slices.SortedFunc(slices.Values(compare.Subjects(binding.Object)), object.ID.Compare)
	return m, role.Kind == object.Role && slices.Equal(slices.Compact(subjects), scrapers)
}

// metrics declares a pair under `prometheusAccess`. It declines one whose Role has a name that the format cannot derive.
func (b *builder) metrics(entry module.Metrics, role, binding *item) bool {
	entry.Path, entry.BindingName = b.placeOf(binding), unless(role.Name, binding.Name)
	stem := b.accessStem(entry.Path)
	name, derivable := strings.CutPrefix(role.Name, stem+"-")
	switch {
	case role.Name == stem && entry.Path == "":
	case derivable:
		entry.Name = name
	default:
		return false
	}
	if _, refusal := b.try(module.File{PrometheusAccess: module.MetricsList{entry}}); refusal != "" {
		return false
	}
	entry.When, entry.Labels, entry.Annotations = b.when(binding), labelsOf(binding.Object), annotationsOf(binding.Object)
	b.File.PrometheusAccess = append(b.File.PrometheusAccess, entry)
	use(role, binding)
	return true
}
