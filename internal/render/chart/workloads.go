package chart

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
)

var (
	accountKey  = regexp.MustCompile(`^[^#]*\bserviceAccount(Name)?:`)
	accountName = regexp.MustCompile(`(?i)^[^#]*serviceAccount`)
	nameValue   = regexp.MustCompile(`(?i)^[^#]*(name|create|\{\{)`)
	opensArm    = regexp.MustCompile(`\{\{-?\s*(if|else|with)\b`)
)

// mayMoveWorkload reports whether a change in the folder could give a pod another account.
// Only then are workloads rendered: they are the slowest templates, and the most demanding.
func (l *Loaded) mayMoveWorkload(dir string) bool {
	return slices.ContainsFunc(l.Diff.Files, func(file string) bool {
		inside := dir == "." || strings.HasPrefix(file, dir+"/")
		source := slices.Contains([]string{".yaml", ".yml", ".tpl"}, path.Ext(file)) && file != path.Join(dir, "rbac.yaml")
		return inside && source && slices.ContainsFunc(l.Diff.Hunks(file), func(h tree.Hunk) bool {
			return namesAccount(l.Base, h.Base) || namesAccount(l.Head, h.Head)
		})
	})
}

// namesAccount looks for a pod's key in a template, or a condition right above one, and elsewhere for a name under or in something called an account.
func namesAccount(files *tree.Tree, changed object.Span) bool {
	const linesAbove = 12
	content, _ := files.ReadFile(changed.File) // a file that one side lacks is empty there
	lines := tree.Lines(content)
	isTemplate := strings.Contains("/"+changed.File, "/templates/") && !strings.HasPrefix(path.Base(changed.File), "_")
	for i := changed.Line - 1; i < min(changed.EndLine, len(lines)); i++ {
		if accountKey.MatchString(lines[i]) || (opensArm.MatchString(lines[i]) && i+1 < len(lines) && accountKey.MatchString(lines[i+1])) ||
			(!isTemplate && nameValue.MatchString(lines[i]) && slices.ContainsFunc(lines[max(0, i-linesAbove):i+1], accountName.MatchString)) {
			return true
		}
	}
	return false
}
