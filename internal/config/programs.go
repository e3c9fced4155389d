package config

import (
	"path"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// Program says which accounts a Go program runs as.
type Program struct {
	Path     string   `yaml:"path"`     // the folder of its `main` package
	Accounts []string `yaml:"accounts"` // names of ServiceAccounts, in which `*` stands for any text
}

// RunsAs reports whether an account's name is among the program's.
func (p Program) RunsAs(account string) bool {
	return slices.ContainsFunc(p.Accounts, func(pattern string) bool {
		matches, _ := path.Match(pattern, account) // checked when it was read
		return matches
	})
}

// Program returns the entry for a folder.
func (c *Config) Program(dir string) (Program, bool) {
	if i := slices.IndexFunc(c.Programs, func(p Program) bool { return p.Path == dir }); i >= 0 {
		return c.Programs[i], true
	}
	return Program{}, false
}

func (c *checker) programs() {
	for i := range c.Programs {
		p, at := &c.Programs[i], yamlfile.Path{"programs", i}
		if p.Path == "" || len(p.Accounts) == 0 {
			c.refuse(at, "needs a `path` and `accounts`; write it like `{path: cmd/manager, accounts: [manager]}`")
			continue
		}
		if c.path(at.To("path"), &p.Path); slices.ContainsFunc(c.Programs[:i], func(earlier Program) bool { return earlier.Path == p.Path }) {
			c.refuse(at.To("path"), "names %s a second time; put all its accounts in one entry", object.Quote(p.Path))
		}
		for n, pattern := range p.Accounts {
			if _, err := path.Match(pattern, ""); err != nil || pattern == "" || path.Base(pattern) != pattern {
				c.refuse(at.To("accounts", n), "is %s; give the name of a ServiceAccount without its namespace, with `*` for any text", object.Quote(pattern))
			}
		}
	}
}
