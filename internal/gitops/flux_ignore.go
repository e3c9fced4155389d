package gitops

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile/located"
)

// ignoredByDefault is the YAML that Flux leaves out of a source which has no patterns of its own.
const ignoredByDefault = ".github/\n.circleci/\n.travis.yml\n.gitlab-ci.yml\nappveyor.yml\n.drone.yml\ncloudbuild.yaml\n" +
	"codeship-services.yml\ncodeship-steps.yml\n.goreleaser.yml\n.sops.yaml\n.flux.yaml\n"

// ignoreRule is a line in the format of .gitignore.
type ignoreRule struct {
	at      object.Origin
	globs   []string
	negated bool
}

func ignoreRules(dir string, lines []object.Line) []ignoreRule {
	var rules []ignoreRule
	for _, line := range lines {
		pattern, negated := strings.CutPrefix(strings.TrimSpace(line.Text), "!")
		if pattern == "" || pattern[0] == '#' {
			continue
		}
		pattern, onlyFolders := strings.CutSuffix(pattern, "/")
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = path.Join(dir, pattern)
		rule := ignoreRule{at: line.Origin, globs: []string{pattern + "/**/*"}, negated: negated}
		if !onlyFolders {
			rule.globs = append(rule.globs, pattern)
		}
		rules = append(rules, rule)
	}
	return rules
}

// fluxSelection chooses the files of a folder without a kustomization. The last pattern that matches decides.
func (r *repository) fluxSelection(own *located.Value, at object.Origin) *selection {
	var byDefault []ignoreRule
	if own == nil {
		byDefault = ignoreRules(".", located.New(ignoredByDefault, at).TextLines())
	}
	ownRules, byFolder := ignoreRules(".", own.TextLines()), map[string][]ignoreRule{}
	var rulesAt func(dir string) []ignoreRule
	rulesAt = func(dir string) []ignoreRule {
		if _, known := byFolder[dir]; !known {
			above := byDefault
			if dir != "." {
				above = rulesAt(path.Dir(dir))
			}
			lines, _ := r.lines(path.Join(dir, sourceIgnore)) // most folders have none
			byFolder[dir] = slices.Concat(above, ignoreRules(dir, lines))
		}
		return byFolder[dir]
	}
	return &selection{recurse: true, extensions: []string{".yaml", ".yml"}, text: own.JSON(), excludes: func(name string) (object.Origin, bool) {
		for _, rule := range slices.Backward(slices.Concat(rulesAt(path.Dir(name)), ownRules)) {
			if slices.ContainsFunc(rule.globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) }) {
				return rule.at, !rule.negated
			}
		}
		return object.Origin{}, false
	}}
}

const sourceIgnore = ".sourceignore"
