package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// The profiles of protected roles.
const (
	ProfileAuto       = "auto"
	ProfileKubernetes = "kubernetes"
	ProfileOpenShift  = "openshift-managed"
	ProfileNone       = "none"
)

// Profiles lists the values of `protectedRoles.profile`.
var Profiles = []string{ProfileAuto, ProfileKubernetes, ProfileOpenShift, ProfileNone}

// ProtectedRoles says which ClusterRoles must not be deleted, and who may delete them all the same.
type ProtectedRoles struct {
	Profile  string   `yaml:"profile"`  // empty for auto
	Names    []string `yaml:"names"`    // besides the profile's
	Prefixes []string `yaml:"prefixes"` // besides the profile's
	Except   []string `yaml:"except"`   // names whose removal was reviewed
	Guard    Guard    `yaml:"guard"`
}

// Guard describes an admission webhook that judges the deletion of ClusterRoles. A nil list leaves the profile's.
type Guard struct {
	DenyUsers      []string `yaml:"denyUsers"`
	BypassPrefixes []string `yaml:"bypassPrefixes"`
	BypassExcept   []string `yaml:"bypassExcept"`
	AllowedUsers   []string `yaml:"allowedUsers"`
	AllowedGroups  []string `yaml:"allowedGroups"`
}

// Applier is the identity that applies some paths.
type Applier struct {
	Paths  []string `yaml:"paths"` // globs
	User   string   `yaml:"user"`  // empty if only Prune is known
	Groups []string `yaml:"groups"`
	Prune  *bool    `yaml:"prune"` // whether it deletes what no carrier holds; nil if that is not known
}

// ApplierOf returns the first applier whose paths cover a file, or the zero Applier.
func (c *Config) ApplierOf(file string) Applier {
	for _, a := range c.Appliers {
		if slices.ContainsFunc(a.Paths, func(glob string) bool { return covers(glob, file) }) {
			return a
		}
	}
	return Applier{}
}

// WithProtectionOf returns the configuration with another's settings for removals, but with its own `except`.
func (c *Config) WithProtectionOf(other *Config) *Config {
	merged := *c
	merged.ProtectedRoles, merged.Appliers, merged.TemplateParameters = other.ProtectedRoles, other.Appliers, other.TemplateParameters
	merged.ProtectedRoles.Except = c.ProtectedRoles.Except
	return &merged
}

func (c *Config) exceptedRoles() []Exception {
	var all []Exception
	for i, name := range c.ProtectedRoles.Except {
		all = append(all, Exception{
			Key:    "protectedRoles.except " + name,
			Effect: "allows the protected ClusterRole " + object.Quote(name) + " to be deleted",
			At:     c.span(yamlfile.Path{"protectedRoles", "except", i}),
			apply:  func(to *Config) { to.ProtectedRoles.Except = append(slices.Clip(to.ProtectedRoles.Except), name) },
		})
	}
	return all
}

func (c *checker) protectedRoles() {
	at, p := yamlfile.Path{"protectedRoles"}, c.ProtectedRoles
	c.oneOf(at.To("profile"), p.Profile, Profiles)
	c.literals(at.To("names"), p.Names)
	c.literals(at.To("prefixes"), p.Prefixes)
	c.literals(at.To("except"), p.Except)
	c.literals(at.To("guard", "denyUsers"), p.Guard.DenyUsers)
	c.literals(at.To("guard", "bypassPrefixes"), p.Guard.BypassPrefixes)
	c.literals(at.To("guard", "bypassExcept"), p.Guard.BypassExcept)
	c.literals(at.To("guard", "allowedUsers"), p.Guard.AllowedUsers)
	c.literals(at.To("guard", "allowedGroups"), p.Guard.AllowedGroups)
}

func (c *checker) appliers() {
	for i, a := range c.Appliers {
		at := yamlfile.Path{"appliers", i}
		switch {
		case len(a.Paths) == 0:
			c.refuse(at, "has no `paths`; list the globs of what it applies, or `.` for everything")
		case a.User == "" && len(a.Groups) > 0:
			c.refuse(at, "has `groups` and no `user`; name the user too")
		case a.User == "" && a.Prune == nil:
			c.refuse(at, "has neither `user` nor `prune`; say who applies these paths, or whether removed objects are deleted")
		}
		c.globs(at.To("paths"), a.Paths)
		c.literals(at.To("groups"), a.Groups)
	}
}

func (c *checker) templateParameters() {
	parameterName := regexp.MustCompile(`^\w+$`)
	for _, name := range object.SortedKeys(c.TemplateParameters) {
		if !parameterName.MatchString(name) {
			c.refuse(yamlfile.Path{"templateParameters", name}, "is no parameter's name; write it bare, in letters, digits and `_`")
		}
	}
}

// literals refuses items that would match nothing, or everything, without a word.
func (c *checker) literals(at yamlfile.Path, items []string) {
	for i, item := range items {
		if strings.TrimSpace(item) == "" {
			c.refuse(at.To(i), "is empty; remove it")
		} else if strings.Contains(item, "*") {
			c.refuse(at.To(i), "is %s, but is compared as written and takes no `*`; spell it out", object.Quote(item))
		}
	}
}
