// Package config reads .rbacbot.yaml, and the `rbac` blocks of .dmtlint.yaml.
package config

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// The configuration's names at the repository root.
const (
	FileName      = ".rbacbot.yaml"
	OtherFileName = ".rbacbot.yml"
)

// Name returns the one that a repository uses, which is FileName if it has neither.
func Name(files fs.FS) (string, error) {
	if _, err := fs.Lstat(files, OtherFileName); err != nil {
		return FileName, nil //nolint:nilerr // it is absent
	}
	if _, err := fs.Lstat(files, FileName); err == nil {
		return FileName, fmt.Errorf("both %s and %s exist, and only one can count: merge them, and delete the other", FileName, OtherFileName)
	}
	return OtherFileName, nil
}

// Config is a repository's configuration. The zero Config is the default.
// Paths and globs are clean, and relative to the repository root.
type Config struct {
	Levels    map[string]report.Level `yaml:"levels"` // by family or rule
	Ignore    []Ignore                `yaml:"ignore"`
	Exclude   []string                `yaml:"exclude"` // globs
	Units     []Unit                  `yaml:"units"`
	Approvers []string                `yaml:"approvers"` // GitHub logins, without "@"
	Limits    Limits                  `yaml:"limits"`
	ArgoCD    ArgoCD                  `yaml:"argocd"`
	GitOps    GitOps                  `yaml:"gitops"`
	Copies    []Copies                `yaml:"copies"`
	Programs  []Program               `yaml:"programs"`

	ProtectedRoles     ProtectedRoles    `yaml:"protectedRoles"`
	Appliers           []Applier         `yaml:"appliers"`
	TemplateParameters map[string]string `yaml:"templateParameters"` // of OpenShift Templates

	Exclusions Exclusions // from .dmtlint.yaml; set by ForModule

	name string
	file *yamlfile.File
}

// Ignore hides the findings of a rule or a family.
type Ignore struct {
	Rule   string `yaml:"rule"`
	Path   string `yaml:"path"` // a glob; empty for everywhere
	Reason string `yaml:"reason"`
}

// Unit says how one unit is deployed. An empty field leaves the default.
type Unit struct {
	Path      string              `yaml:"path"`
	Release   string              `yaml:"release"`
	Namespace string              `yaml:"namespace"`
	Variants  map[string][]string `yaml:"variants"` // values files, by the variant's name
}

// Ignores reports whether a rule's findings in a file are hidden.
func (c *Config) Ignores(rule, file string) bool {
	return slices.ContainsFunc(c.Ignore, func(i Ignore) bool {
		return (i.Rule == rule || i.Rule == familyOf(rule)) && (i.Path == "" || covers(i.Path, file))
	})
}

// Excludes reports whether a file or a unit's folder is left out of reviews.
func (c *Config) Excludes(path string) bool {
	return slices.ContainsFunc(c.Exclude, func(glob string) bool { return covers(glob, path) })
}

// Unit returns the settings of the unit in a folder. Only Path is set if there are none.
func (c *Config) Unit(path string) Unit {
	for _, u := range c.Units {
		if u.Path == path {
			return u
		}
	}
	return Unit{Path: path}
}

// covers reports whether a glob matches a path or a folder above it.
func covers(glob, name string) bool {
	for ; name != "." && name != "/" && name != ""; name = path.Dir(name) {
		if doublestar.MatchUnvalidated(glob, name) {
			return true
		}
	}
	// The root has no name for `*` or `.*` to match.
	return glob == "." || glob == "**"
}

func familyOf(rule string) string {
	family, _, _ := strings.Cut(rule, "/")
	return family
}
