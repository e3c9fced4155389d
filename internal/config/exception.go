package config

import (
	"maps"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// Exception is one entry that takes something out of a review. A pull request's own
// exceptions count at once, unlike the rest of its configuration, and each is reported.
type Exception struct {
	Key    string // names the entry in its file, whatever its line and its reason
	Effect string // what it takes out, as a phrase for a message
	Reason string
	At     object.Span

	apply func(*Config)
}

// Exceptions lists the exceptions that the file holds.
func (c *Config) Exceptions() []Exception {
	var all []Exception
	for i, ignore := range c.Ignore {
		where := "in every file"
		if ignore.Path != "" {
			where = "in " + object.Quote(ignore.Path)
		}
		all = append(all, Exception{
			Key:    "ignore " + ignore.Rule + " " + ignore.Path,
			Effect: "ignores " + object.Quote(ignore.Rule) + " " + where,
			Reason: ignore.Reason,
			At:     c.span(yamlfile.Path{"ignore", i}),
			apply:  func(to *Config) { to.Ignore = append(slices.Clip(to.Ignore), ignore) },
		})
	}
	return slices.Concat(all, c.exceptedRoles(), c.partedCopies())
}

func (c *Config) span(at yamlfile.Path) object.Span {
	first, last := c.file.Lines(at)
	return object.Span{File: c.name, Line: first, EndLine: last}
}

// Exceptions lists the entries of the file's `exclude-rules`.
func (l *Linter) Exceptions() []Exception {
	var all []Exception
	for _, rule := range object.SortedKeys(l.exclusions) {
		for i, excluded := range l.exclusions[rule] {
			what := object.Quote(excluded.Name)
			if excluded.Kind != "" {
				what = object.Quote(excluded.Kind + " " + excluded.Name)
			}
			all = append(all, Exception{
				Key:    "exclude-rules " + rule + " " + excluded.Kind + " " + excluded.Name,
				Effect: "excludes " + what + " from the " + object.Quote(rule) + " checks",
				At:     l.source.span(yamlfile.Path{"linters-settings", "rbac", "exclude-rules", rule, i}),
				apply: func(to *Config) {
					exclusions := Exclusions{}
					maps.Copy(exclusions, to.Exclusions)
					exclusions[rule] = append(slices.Clip(exclusions[rule]), excluded)
					to.Exclusions = exclusions
				},
			})
		}
	}
	return all
}

// Added returns, once each, the proposed exceptions that are not among the known ones.
func Added(proposed, known []Exception) []Exception {
	seen := map[string]bool{}
	for _, e := range known {
		seen[e.Key] = true
	}
	var added []Exception
	for _, e := range proposed {
		if !seen[e.Key] {
			seen[e.Key], added = true, append(added, e)
		}
	}
	return added
}

// With returns the configuration with more exceptions.
func (c *Config) With(exceptions []Exception) *Config {
	wider := *c
	for _, e := range exceptions {
		e.apply(&wider)
	}
	return &wider
}
