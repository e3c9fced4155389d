package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// Run is the configuration of one run.
type Run struct {
	*Config

	// Settled is the one that the change has no say in: the target's, or the base's. In a lint, it is the only one.
	Settled *Config
	// Gated is set if Config comes from the target, with the exceptions that the change adds. Added lists those of every file.
	Gated bool
	Added []Exception

	change    *tree.Change
	catalogue Catalogue
}

// Choice says which file configures a run.
type Choice struct {
	File       string // in place of the usual one
	OnDisk     string // where that lies
	FromTarget bool   // File is a repository path instead, and is read from the target
}

// Settle reads the configuration of a run.
func Settle(change *tree.Change, choice Choice, catalogue Catalogue) (_ *Run, err error) {
	r := &Run{change: change, catalogue: catalogue, Gated: choice.FromTarget}
	if r.Config, err = r.read(choice); err != nil {
		return nil, err
	}
	if !r.Gated {
		r.Settled = r.readBase(choice)
	}
	r.Config = r.WithProtectionOf(r.Settled)
	for _, u := range r.Units {
		for _, name := range slices.Sorted(maps.Keys(u.Variants)) {
			for _, file := range u.Variants[name] {
				if !change.Head.Exists(file) && change.Head.Unseen(file) == nil && (change.Base == nil || (!change.Base.Exists(file) && !change.Target.Exists(file))) {
					own, _ := Name(cmp.Or(change.Target, change.Head)) // it was read
					return nil, fmt.Errorf("%s: the values %q of %s name %s, which is not in the repository; give the path from the top of the repository",
						cmp.Or(choice.File, own), name, u.Path, file)
				}
			}
		}
	}
	return r, nil
}

func (r *Run) read(choice Choice) (*Config, error) {
	switch {
	case choice.FromTarget:
		return r.readGated(path.Clean(cmp.Or(choice.File, FileName)))
	case choice.File == "":
		return r.readAt(r.change.Head, FileName)
	}
	data, err := os.ReadFile(choice.OnDisk)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	return r.parse(choice.File, data)
}

func (r *Run) readBase(choice Choice) *Config {
	name, base := FileName, r.change.Base
	if choice.File != "" {
		absolute, _ := filepath.Abs(choice.OnDisk)
		relative, _ := filepath.Rel(r.change.Root, absolute) // a file elsewhere is in no tree
		name = filepath.ToSlash(relative)
	}
	if base == nil || (choice.File != "" && (!fs.ValidPath(name) || !base.Exists(name))) {
		return r.Config
	}
	if settled, err := r.readAt(base, name); err == nil {
		return settled
	}
	return &Config{} // this is the change that repairs it
}

// readAt reads a tree's configuration. The usual name stands for either spelling.
func (r *Run) readAt(files *tree.Tree, name string) (_ *Config, err error) {
	if name == FileName {
		if name, err = Name(files); err != nil {
			return nil, err
		}
	}
	if reason := files.Unseen(name); reason != nil {
		return nil, fmt.Errorf("cannot read the configuration: %s %w", name, reason)
	}
	data, err := files.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	return r.parse(name, data)
}

func (r *Run) parse(name string, data []byte) (*Config, error) {
	parsed, err := Parse(name, data)
	if err != nil {
		return nil, err
	}
	return parsed, parsed.CheckRules(r.catalogue)
}

// NamespaceOf returns the one that is configured for the unit in a folder.
func (c *Config) NamespaceOf(dir string) string { return c.Unit(dir).Namespace }

// Configures reports whether a file gives values or exclusions to the unit in a folder.
func (c *Config) Configures(files *tree.Tree, dir, name string) bool {
	if isLinterFile(name) && (name == LinterFileName || name == NearestLinterFile(files, dir)) {
		u := unit.Find(files, dir)
		return u != nil && u.IsModule()
	}
	return slices.Contains(c.Unit(dir).ValuesFiles(), name)
}

// ValuesFiles lists those of all its variants.
func (u Unit) ValuesFiles() (files []string) {
	for _, name := range slices.Sorted(maps.Keys(u.Variants)) {
		files = append(files, u.Variants[name]...)
	}
	return files
}

// NamesValues reports whether a file holds values of a configured variant.
func (c *Config) NamesValues(name string) bool {
	return slices.ContainsFunc(c.Units, func(u Unit) bool { return slices.Contains(u.ValuesFiles(), name) })
}

// Everywhere returns the configuration without `exclude`.
func (c *Config) Everywhere() *Config {
	wider := *c
	wider.Exclude = nil
	return &wider
}
