package config

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// Copies says that two files or folders hold copies of the same rules, or that they do not. It sets Same or Apart.
type Copies struct {
	Same   []string `yaml:"same"`
	Apart  []string `yaml:"apart"`
	Reason string   `yaml:"reason"`
}

func (c *checker) copies() {
	for i, entry := range c.Copies {
		at, key, paths := yamlfile.Path{"copies", i}, "same", entry.Same
		if len(entry.Apart) > 0 {
			key, paths = "apart", entry.Apart
		}
		switch {
		case len(paths) != 2 || len(entry.Same)+len(entry.Apart) != 2:
			c.refuse(at, "needs either `same` or `apart`, with two paths; write it like `same: [config/rbac, charts/app]`")
		case key == "apart" && strings.TrimSpace(entry.Reason) == "":
			c.refuse(at, "has no `reason`; say why the two may differ")
		}
		for n := range paths {
			if c.path(at.To(key, n), &paths[n]); strings.Contains(paths[n], "*") {
				c.refuse(at.To(key, n), "is %s, but names one file or folder and takes no glob", object.Quote(paths[n]))
			}
		}
	}
}

func (c *Config) partedCopies() (all []Exception) {
	for i, entry := range c.Copies {
		if len(entry.Apart) > 0 {
			all = append(all, Exception{
				Key:    "apart " + strings.Join(entry.Apart, " "),
				Effect: "lets the rules in " + object.List(object.Quoted(entry.Apart)) + " differ",
				Reason: entry.Reason,
				At:     c.span(yamlfile.Path{"copies", i}),
				apply:  func(to *Config) { to.Copies = append(slices.Clip(to.Copies), entry) },
			})
		}
	}
	return all
}
