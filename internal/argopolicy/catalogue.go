package argopolicy

import (
	"slices"
	"strings"
)

// The resources that have rules of their own.
const (
	Applications    = "applications"
	ApplicationSets = "applicationsets"
	Logs            = "logs"
	Exec            = "exec"
	Projects        = "projects"
	Clusters        = "clusters"
	extensions      = "extensions"
)

// The built-in subjects.
const (
	AdminRole    = "role:admin"
	ReadOnlyRole = "role:readonly"
	AdminUser    = "admin"
)

// Shape is the form of a resource's objects.
type Shape int

// The shapes.
const (
	InProject Shape = iota // PROJECT/NAME or PROJECT/NAMESPACE/NAME
	Named                  // a name with no slash
	Address                // URL or PROJECT/URL
	Empty                  // always ""
)

// Resource is a kind of thing that requests are about. An action that ends in a slash is the start of a fine-grained one.
type Resource struct {
	Name      string
	Shape     Shape
	Actions   []string
	OfProject bool // an AppProject's roles can grant it
}

var crud = []string{"get", "create", "update", "delete"}

// Resources lists all, in the order of reports.
var Resources = []*Resource{
	{Applications, InProject, append(slices.Clip(crud), "sync", "rollback", "override", "action/", "update/", "delete/"), true},
	{ApplicationSets, InProject, crud, true},
	{Logs, InProject, []string{"get"}, true},
	{Exec, InProject, []string{"create"}, true},
	{Projects, Named, crud, false},
	{Clusters, Address, crud, true},
	{"repositories", Address, crud, true},
	{"write-repositories", Address, crud, false},
	{"certificates", Empty, []string{"get", "create", "delete"}, false},
	{"gpgkeys", Empty, []string{"get", "create", "delete"}, false},
	{"accounts", Named, []string{"get", "update"}, false},
	{extensions, Named, []string{"invoke"}, false},
}

func resourceNamed(name string) *Resource {
	return Resources[slices.IndexFunc(Resources, func(r *Resource) bool { return r.Name == name })]
}

// Operation is one action, or one family of fine-grained actions, on a resource.
type Operation struct {
	Resource *Resource
	Action   string
}

var operations = func() (all []Operation) {
	for _, r := range Resources {
		for _, action := range r.Actions {
			all = append(all, Operation{r, action})
		}
	}
	return all
}()

// Inside reports whether it edits or deletes the live resources of an application.
func (o Operation) Inside() bool { return o.Action == "update/" || o.Action == "delete/" }

// slashes counts those of action/GROUP/KIND/NAME and update/GROUP/KIND/NAMESPACE/NAME.
func (o Operation) slashes() int {
	switch {
	case o.Inside():
		return 4
	case o.Action == "action/":
		return 3
	}
	return 0
}

func (o Operation) plain() string { return strings.TrimSuffix(o.Action, "/") }

// needsGet reports whether the server also asks for `applications, get` on the same object.
func (o Operation) needsGet() bool { return o.Resource.Name == Logs || o.Resource.Name == Exec }

// BuiltIn returns the lines that come with a release.
func BuiltIn(v Version) []*Line {
	var lines []*Line
	add := func(fields ...string) {
		l := ParseLine(Format(fields...))
		l.Implied, lines = true, append(lines, l)
	}
	for _, o := range append(slices.Clip(operations), Operation{resourceNamed("certificates"), "update"}) {
		role, action, object := AdminRole, o.Action, "*"
		if o.Action == "get" && (o.Resource.Name != ApplicationSets || v.AtLeast(3, 2)) {
			role = ReadOnlyRole
		}
		if o.slashes() > 0 {
			action += "*"
		}
		if o.Resource.Shape == InProject {
			object = "*/*"
		}
		if o.Resource.Name != extensions && (!o.Inside() || v.AtLeast(2, 14)) {
			add("p", role, o.Resource.Name, action, object, Allow)
		}
	}
	add("g", AdminRole, ReadOnlyRole)
	add("g", AdminUser, AdminRole)
	return lines
}

// Request is what the server asks the policy.
type Request struct {
	Resource, Action, Object string
}

// project returns the name of the AppProject whose roles join the policy for the request, or "".
func (r Request) project() string {
	if r.Resource == Projects {
		return r.Object
	}
	if name, _, scoped := strings.Cut(r.Object, "/"); scoped && resourceNamed(r.Resource).OfProject {
		return name
	}
	return ""
}
