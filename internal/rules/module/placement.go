package module

import (
	"path"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules/inspect"
)

const orExclude = ", or list it under `exclude-rules.placement` in `.dmtlint.yaml`"

// naming is a name, or the start of one, and the namespaces in which it may be used.
type naming struct {
	name   string
	allows func(namespace string) bool
	where  string
}

func isKube(namespace string) bool { return namespace == "default" || namespace == "kube-system" }

// namings pairs names with the module's namespace, those of the platform, and those of Kubernetes.
func (c checker) namings(names ...string) []naming {
	all := []naming{
		{allows: func(namespace string) bool { return namespace == c.Unit.Namespace }, where: object.Quote(c.Unit.Namespace)},
		{allows: deckhouse.IsPlatformNamespace, where: "a namespace of the platform, such as `d8-system`"},
		{allows: isKube, where: "`default` or `kube-system`"},
	}
	for i, name := range names {
		all[i].name = name
	}
	return all[:len(names)]
}

func (c checker) placement(o inspect.Object) {
	// The prefix takes in the two files at the root of templates/ too. Modules rely on that.
	if o.File == "" || o.File == legacyFile || strings.HasPrefix(o.File, "templates/rbac") || c.Exclusions.HasObject("placement", o.ID) {
		return
	}
	file, dir, module := path.Base(o.File), strings.TrimPrefix(path.Dir(o.File), "templates/"), c.Unit.Name
	dashed, coloned := strings.ReplaceAll(dir, "/", "-"), strings.ReplaceAll(dir, "/", ":")
	namespaced := o.Kind == object.Role || o.Kind == object.RoleBinding
	switch {
	case !o.IsRBAC() && (file == deckhouse.ForUs || file == deckhouse.ToUs):
		c.misfiled(o, "is in "+object.Quote(file)+", which is for RBAC objects only", "another file")
	case !o.IsRBAC():
	case namespaced && file == deckhouse.ToUs:
		c.named(o, strings.HasPrefix, "Start its name with ", c.namings("access-to-"+dashed+"-", "access-to-"+module+"-"+dashed+"-"))
	case namespaced && file == deckhouse.ForUs:
		c.named(o, strings.HasPrefix, "Start its name with ", c.namings(coloned, module+":"+coloned, "d8:"+module+":"+coloned))
	case namespaced:
		c.misfiled(o, "is in "+object.Quote(file), "`rbac-for-us.yaml` if it serves this component, or to `rbac-to-us.yaml` if it lets others in")
	case file != deckhouse.ForUs:
		c.misfiled(o, "is in "+object.Quote(file), "`rbac-for-us.yaml`")
	case o.Kind != object.ServiceAccount:
		c.named(o, strings.HasPrefix, "Start its name with ", []naming{{name: "d8:" + module, allows: func(string) bool { return true }}})
	case isKube(o.Namespace):
		c.named(o, isSame, "Name it ", c.namings("", "", "d8-"+module+"-"+dashed)[2:])
	case !strings.HasPrefix(o.Name, "istiod") || o.Namespace != "d8-istio": // Istio's operator names these
		c.named(o, isSame, "Name it ", c.namings(dashed, module+"-"+dashed))
	}
}

func isSame(a, b string) bool { return a == b }

func (c checker) misfiled(o inspect.Object, problem, target string) {
	c.Report(o, inspect.Fault{
		Rule: Placement, At: o.Field("kind").Span(), Value: o.Kind, Problem: problem, Remedy: "Move it to " + target + orExclude, NoFix: "a fix moves no object between files",
	})
}

// named checks the namespace against the first naming that the name matches.
func (c checker) named(o inspect.Object, matches func(name, naming string) bool, verb string, namings []naming) {
	matched := slices.IndexFunc(namings, func(n naming) bool { return matches(o.Name, n.name) })
	if (matched >= 0 && namings[matched].allows(o.Namespace)) || c.IsMadeUp(o, o.Namespace) {
		return
	}
	f := inspect.Fault{
		Rule: Placement, At: o.NameAt(), Value: o.Name, Problem: "is not named after its module and folder",
		NoFix: "whatever refers to the object would have to follow",
	}
	if matched >= 0 {
		f.Problem = "has a name that is for objects in " + namings[matched].where
	}
	if fitting := slices.IndexFunc(namings, func(n naming) bool { return n.allows(o.Namespace) }); fitting >= 0 {
		f.Remedy = verb + object.Quote(namings[fitting].name) + orExclude
	} else {
		at := o.Field("metadata", "namespace")
		f.At, f.Value, f.Problem = at.Origin().Span(), o.Namespace, "is in a namespace that is not the module's to use"
		f.Remedy = "Move it to " + namings[max(matched, 0)].where + orExclude
	}
	c.Report(o, f)
}
