package config

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

var (
	// A level only lowers a finding, so `critical` acts as `error`.
	linterLevels = map[string]report.Level{"ignored": report.Off, "warn": report.Warning, "error": report.Error, "critical": report.Error}

	linterFamilies  = []string{"contract", "coverage", "sync"}
	excludesObjects = []string{"contract", "placement", "sync", "wildcards"}
	excludesNames   = []string{"binding-subject", "coverage"}
)

// linterParser reads only the `rbac` blocks: the rest of the file belongs to other linters.
type linterParser struct {
	checker
	linter *Linter
}

// ParseLinter reads a .dmtlint.yaml. An error reads "name:line: cause; remedy".
func ParseLinter(name string, data []byte) (*Linter, error) {
	file, err := yamlfile.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %s", name, err.Line, err.Message)
	}
	l := &Linter{Path: name, familyLevels: map[string]report.Level{}, exclusions: Exclusions{}}
	l.source = &Config{name: name, file: file}
	p := &linterParser{checker{Config: l.source}, l}

	global := yamlfile.Path{"global", "linters-settings", "rbac"}
	p.mapping(global, "impact", "rules")
	l.globalLevel = p.level(global)
	p.mapping(global.To("rules"), linterFamilies...)
	for _, family := range linterFamilies {
		p.mapping(global.To("rules", family), "impact")
		if level := p.level(global.To("rules", family)); level != "" {
			l.familyLevels[family] = level
		}
	}

	own := yamlfile.Path{"linters-settings", "rbac"}
	p.mapping(own, "impact", "exclude-rules")
	l.level = p.level(own)
	p.exclusions(own.To("exclude-rules"))
	return l, p.err
}

// has reports whether a value is written, and refuses one of another kind.
func (p *linterParser) has(at yamlfile.Path, kind yaml.Kind, shape string) bool {
	n := p.file.Node(at)
	if n == nil || n.Tag == "!!null" {
		return false
	}
	if n.Kind != kind {
		p.refuse(at, "must be %s", shape)
	}
	return n.Kind == kind
}

// mapping notes the keys that are not among the valid ones.
func (p *linterParser) mapping(at yamlfile.Path, valid ...string) {
	if !p.has(at, yaml.MappingNode, "a mapping; its keys are "+object.QuoteAll(valid)) {
		return
	}
	for _, key := range p.file.Keys(at) {
		if slices.Contains(valid, key) {
			continue
		}
		remedy := yamlfile.Suggest(key, valid)
		switch key {
		case "rules":
			remedy = "the levels of rules belong under `global.linters-settings.rbac.rules`"
		case "exclude-rules":
			remedy = "exclusions belong under `linters-settings.rbac.exclude-rules`"
		}
		line, _ := p.file.Lines(at.To(key))
		p.linter.UnknownKeys = append(p.linter.UnknownKeys, UnknownKey{
			Key: at.To(key).String(), At: object.Origin{File: p.name, Line: line},
			Message: fmt.Sprintf("%s has the unknown key %s, which has no effect; %s", at.Describe(), object.Quote(key), remedy),
		})
	}
}

func (p *linterParser) level(block yamlfile.Path) report.Level {
	at, valid := block.To("impact"), object.QuoteAll(object.SortedKeys(linterLevels))
	if !p.has(at, yaml.ScalarNode, "one of "+valid) {
		return ""
	}
	written := p.file.Text(at)
	if linterLevels[written] == "" && written != "" {
		p.refuse(at, "is %s, which is no level; use one of %s", object.Quote(written), valid)
	}
	return linterLevels[written]
}

func (p *linterParser) exclusions(block yamlfile.Path) {
	all := slices.Sorted(slices.Values(slices.Concat(excludesObjects, excludesNames)))
	p.mapping(block, all...)
	for _, rule := range all {
		if !p.has(block.To(rule), yaml.SequenceNode, "a list; start each item with `- `") {
			continue
		}
		for i := range p.file.Node(block.To(rule)).Content {
			var excluded Exclusion
			if at := block.To(rule, i); slices.Contains(excludesObjects, rule) {
				p.mapping(at, "kind", "name")
				excluded = Exclusion{p.file.Text(at.To("kind")), p.file.Text(at.To("name"))}
			} else if p.has(at, yaml.ScalarNode, "a single name") {
				excluded.Name = p.file.Text(at)
			}
			p.linter.exclusions[rule] = append(p.linter.exclusions[rule], excluded)
		}
	}
}
