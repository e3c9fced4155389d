package config

import (
	"regexp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// ArgoCD holds what the repository's files do not tell about Argo CD.
type ArgoCD struct {
	Version         string           `yaml:"version"`
	TrustedSubjects []string         `yaml:"trustedSubjects"`
	Instances       []ArgoCDInstance `yaml:"instances"`
}

// ArgoCDInstance says which folders make up one Argo CD.
type ArgoCDInstance struct {
	Paths      []string `yaml:"paths"` // globs
	Version    string   `yaml:"version"`
	ValuesFile string   `yaml:"valuesFile"` // values for the argo-cd chart
	ValuesKey  string   `yaml:"valuesKey"`  // where in that file they are, as keys joined by dots
}

// InstanceOf returns the position of the first instance whose paths cover a unit's folder, or -1.
func (a ArgoCD) InstanceOf(dir string) int {
	return slices.IndexFunc(a.Instances, func(in ArgoCDInstance) bool {
		return slices.ContainsFunc(in.Paths, func(glob string) bool { return covers(glob, dir) })
	})
}

var argoRelease = regexp.MustCompile(`^v?[1-9]\.\d{1,3}(\.\d+)?$`)

func (c *checker) argoCD() {
	version := func(at yamlfile.Path, given string) {
		if given != "" && !argoRelease.MatchString(given) {
			c.refuse(at, "is %s, which is no release of Argo CD; write it like `\"2.14\"`", object.Quote(given))
		}
	}
	version(yamlfile.Path{"argocd", "version"}, c.ArgoCD.Version)
	for i := range c.ArgoCD.Instances {
		at, in := yamlfile.Path{"argocd", "instances", i}, &c.ArgoCD.Instances[i]
		version(at.To("version"), in.Version)
		c.globs(at.To("paths"), in.Paths)
		switch {
		case in.ValuesFile != "":
			c.path(at.To("valuesFile"), &in.ValuesFile)
		case in.ValuesKey != "":
			c.refuse(at.To("valuesKey"), "has no `valuesFile` beside it; name the file that holds this key")
		case len(in.Paths) == 0:
			c.refuse(at, "has neither `paths` nor `valuesFile`; say where this Argo CD is configured")
		}
	}
}
