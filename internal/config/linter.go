package config

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// LinterFileName is the configuration of dmt, the Deckhouse platform's own linter.
const LinterFileName = unit.LinterFile

// Linter is what the `rbac` blocks of one .dmtlint.yaml say. The zero Linter says nothing.
type Linter struct {
	Path        string
	UnknownKeys []UnknownKey

	globalLevel, level report.Level
	familyLevels       map[string]report.Level
	exclusions         Exclusions
	source             *Config // holds only the file, for its lines
}

// UnknownKey is a key of an `rbac` block that has no effect.
type UnknownKey struct {
	Key     string // its whole path
	At      object.Origin
	Message string
}

// Exclusions holds what each rule passes over, by the rule's name in .dmtlint.yaml.
type Exclusions map[string][]Exclusion

// Exclusion is an object in any namespace. One with no kind is a resource or an account.
type Exclusion struct {
	Kind, Name string
}

// HasObject reports whether a rule passes over an object.
func (e Exclusions) HasObject(rule string, id object.ID) bool {
	return slices.Contains(e[rule], Exclusion{id.Kind, id.Name})
}

// HasName reports whether a rule passes over a "group/resource" or an account.
func (e Exclusions) HasName(rule, name string) bool {
	return slices.Contains(e[rule], Exclusion{Name: name})
}

// FindLinters reads the .dmtlint.yaml of the repository's root, and the nearest one at or above a module's folder.
func FindLinters(files fs.FS, u unit.Unit) (root, module *Linter, err error) {
	nearest := NearestLinterFile(files, path.Dir(u.Locate(files, LinterFileName)))
	if module, err = ReadLinter(files, nearest); err != nil {
		return nil, nil, err
	}
	// With no file at the root, dmt can only have been run on the module's folder.
	if nearest == LinterFileName || NearestLinterFile(files, ".") == "" {
		return module, module, nil
	}
	root, err = ReadLinter(files, LinterFileName)
	return root, module, err
}

// NearestLinterFile returns the .dmtlint.yaml at or above a folder, or "".
func NearestLinterFile(files fs.FS, dir string) string {
	for ; ; dir = path.Dir(dir) {
		if _, err := fs.Stat(files, path.Join(dir, LinterFileName)); err == nil {
			return path.Join(dir, LinterFileName)
		}
		if dir == "." {
			return ""
		}
	}
}

// ReadLinter reads one .dmtlint.yaml. An empty name gives the zero Linter.
func ReadLinter(files fs.FS, name string) (*Linter, error) {
	if name == "" {
		return &Linter{}, nil
	}
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	return ParseLinter(name, data)
}

// ForModule returns the configuration with a module's exclusions, and with
// the levels that .dmtlint.yaml gives to the families that it does not list itself.
func (c *Config) ForModule(root, module *Linter) *Config {
	levels := map[string]report.Level{}
	overall := cmp.Or(module.level, root.globalLevel, report.Error)
	levels["module"] = overall
	if overall == report.Off {
		for _, family := range linterFamilies {
			levels[family] = report.Off
		}
	}
	maps.Copy(levels, root.familyLevels)
	maps.Copy(levels, c.Levels)
	merged := *c
	merged.Levels, merged.Exclusions = levels, module.exclusions
	return &merged
}
