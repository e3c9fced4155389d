package gocode

import (
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/gocode/library"
	"github.com/rbacbot/rbacbot/internal/gocode/load"
	"github.com/rbacbot/rbacbot/internal/rbac/builtin"
)

// catalogue maps Go's names to resources: by the libraries' tables, the program's own packages, and its vendor folder.
type catalogue struct {
	loader  *load.Loader
	program *load.Program
	apis    map[string]library.API
	getters map[Target]Target
	plain   map[*types.Named]bool
}

const (
	rbacPath = "k8s.io/api/rbac/v1"
	metaPath = "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var versioned = regexp.MustCompile(`/v\d+((alpha|beta)\d*)?$`)

func (c *catalogue) api(path string) library.API {
	api, known := library.APIs()[path]
	if !known {
		api, known = c.apis[path]
	}
	if known {
		return api
	}
	if i := slices.IndexFunc(c.program.Packages, func(p *load.Package) bool { return p.Path == path }); i >= 0 {
		api = library.Describe(path, c.program.Packages[i].Files)
	} else if versioned.MatchString(path) {
		api = library.Describe(path, c.loader.Vendored(c.program.Module, path))
		for _, other := range library.APIs() { // a version that is newer than the table
			if !api.HasGroup && versioned.ReplaceAllString(other.Path, "") == versioned.ReplaceAllString(path, "") {
				api.Group, api.HasGroup = other.Group, true
			}
		}
	}
	c.apis[path] = api
	return api
}

// isPlainKind reports whether a type is a library's kind, or a part of one, whose name says all that matters of its values.
func (c *catalogue) isPlainKind(t *types.Named) bool {
	p := t.Obj().Pkg()
	if !c.loader.IsOutside(p) || p.Path() == rbacPath || p.Path() == metaPath {
		return false
	}
	plain, known := c.plain[t]
	if !known {
		_, isHandle := handleOfType(t)
		plain = !isHandle && versioned.MatchString(p.Path()) && c.mayBeKind(t)
		c.plain[t] = plain
	}
	return plain
}

// mayBeKind rules out the strings and numbers of a well-known package.
func (c *catalogue) mayBeKind(t *types.Named) bool {
	api, known := library.APIs()[t.Obj().Pkg().Path()]
	_, isKind := api.Resources[strings.TrimSuffix(t.Obj().Name(), "List")]
	return isKind || !known
}

// ofKind returns the resource of a type, or of the items of a list.
func (c *catalogue) ofKind(path, name string) (t Target, isKind bool) {
	api := c.api(path)
	if _, isKind = api.Resources[name]; !isKind {
		name = strings.TrimSuffix(name, "List")
	}
	t = Target{Group: api.Group, HasGroup: api.HasGroup, Kind: name}
	if t.Resource, isKind = api.Resources[name]; !t.HasGroup {
		t.hint = path
	}
	isOwn := slices.ContainsFunc(c.program.Packages, func(p *load.Package) bool { return p.Path == path })
	if !isKind && !isOwn && versioned.MatchString(path) && path != metaPath {
		t.Resource, isKind = library.Plural(name), true // a dependency that is not at hand, or newer than the table
	}
	return t, isKind
}

// ofGroupKind returns the resource of a kind that is named by strings.
func (c *catalogue) ofGroupKind(group, kind string) Target {
	t := Target{Group: group, HasGroup: true, Kind: strings.TrimSuffix(kind, "List")}
	for _, api := range c.all() {
		if resource := api.Resources[t.Kind]; api.Group == group && resource != "" {
			t.Resource = resource
			return t
		}
	}
	if !builtin.IsGroup(group) {
		t.Resource = library.Plural(t.Kind)
	}
	return t
}

// all returns the well-known packages of kinds, and the program's own.
func (c *catalogue) all() (apis []library.API) {
	for _, path := range slices.Sorted(maps.Keys(library.APIs())) {
		apis = append(apis, library.APIs()[path])
	}
	for _, p := range c.program.Packages {
		if versioned.MatchString(p.Path) {
			apis = append(apis, c.api(p.Path))
		}
	}
	return apis
}

// ofClient completes what a generated client's names tell: its hint is the package, "#", and its word for the group.
// The resource is given by its kind or by its plural.
func (c *catalogue) ofClient(named Target) Target {
	if t, known := c.getters[named]; known {
		return t
	}
	path, word, _ := strings.Cut(named.hint, "#")
	t, groups := named, map[string]bool{}
	t.hint = word
	for _, api := range c.all() {
		if !api.HasGroup || maker(api.Path) != maker(path) || (!hints(word, api.Group) && !strings.Contains(api.Path, "/"+word+"/")) {
			continue
		}
		for kind, resource := range api.Resources {
			if kind == named.Kind || (resource == named.Resource && resource != "") {
				t.Group, t.Kind, t.Resource, groups[api.Group] = api.Group, kind, resource, true
			}
		}
	}
	if t.HasGroup = len(groups) == 1; t.HasGroup {
		t.hint = ""
	} else {
		t = Target{Kind: named.Kind, Resource: named.Resource, hint: word}
	}
	c.getters[named] = t
	return t
}

// maker returns the start of an import path that a client shares with its kinds.
func maker(path string) string {
	switch elements := strings.Split(path+"/", "/"); elements[0] {
	case "k8s.io", "istio.io":
		return elements[0]
	default:
		return elements[0] + "/" + elements[1]
	}
}
