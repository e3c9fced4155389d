package module

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
)

// compiler collects the objects of a valid declaration.
type compiler struct {
	*Declaration
	files map[string][]*declaration.Object // by path under templates/
}

func (d *Declaration) compile(files fs.FS) []declaration.Template {
	c := &compiler{Declaration: d, files: map[string][]*declaration.Object{}}
	c.capabilities(deckhouse.NamespaceLineage, "use")
	c.capabilities(deckhouse.SystemLineage, "manage")
	c.legacyRoles()
	for _, i := range orderBy(d.File.ServiceAccounts, func(a Account) string { return a.Name }) {
		c.account(i)
	}
	for _, i := range orderBy(d.File.PrometheusAccess, func(m Metrics) string { return m.Name }) {
		c.metrics(i)
	}
	for _, i := range orderBy(d.File.Access, func(a Access) string { return a.Name }) {
		c.access(i)
	}
	var templates []declaration.Template
	for _, file := range object.SortedKeys(c.files) {
		templates = append(templates, declaration.Template{Path: d.module.Locate(files, path.Join("templates", file)), Objects: c.files[file]})
	}
	return templates
}

// orderBy returns the positions of the entries, sorted by name.
func orderBy[T any](entries []T, name func(T) string) []int {
	order := make([]int, len(entries))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(name(entries[i]), name(entries[j])) })
	return order
}

// add gives an object what all have in common, and puts it at the end of a file.
func (c *compiler) add(file string, o declaration.Object) {
	o.APIVersion = rbacv1.SchemeGroupVersion.String()
	if o.Kind == object.ServiceAccount {
		o.APIVersion = "v1"
	}
	labels := map[string]string{deckhouse.HeritageLabel: "deckhouse", deckhouse.ModuleLabel: c.module.Name}
	maps.Copy(labels, o.Labels)
	o.Labels = labels
	for _, grant := range o.Grants {
		o.Rules = append(o.Rules, grant.Rule)
	}
	if o.At.Line == 0 {
		o.At = c.Span(o.Source.Entry)
	}
	if o.When != "" && o.Source.When != nil {
		o.WhenAt = c.Span(o.Source.When)
	}
	if o.BaseName == o.Name {
		o.BaseName = ""
	}
	c.files[file] = append(c.files[file], &o)
}
