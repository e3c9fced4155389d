package report

import (
	"slices"
	"strings"
)

// Resource says what users may do with one of a module's CRDs.
type Resource struct {
	Group    string   `json:"group"`
	Resource string   `json:"resource"`
	Scope    string   `json:"scope"`
	Grants   []Grant  `json:"grants"` // as rendered; by lineage, the lowest level first
	Decision Decision `json:"decision"`
	Reason   string   `json:"reason,omitempty"` // the entry's `noAccess`
	When     string   `json:"when,omitempty"`   // the entry's condition
}

// Grant is what one level gets. The levels that include it are not listed.
type Grant struct {
	Lineage     string   `json:"lineage"` // namespace, project, system (the subsystems too) or legacy
	Level       string   `json:"level"`
	Verbs       []string `json:"verbs"`
	Conditional bool     `json:"conditional,omitempty"` // some variant lacks these verbs
}

// Decision is what rbac.yaml says about a CRD.
type Decision string

// The decisions.
const (
	Granted   Decision = "granted"
	NoAccess  Decision = "noAccess"
	Excluded  Decision = "excluded"  // .dmtlint.yaml exempts it
	Undecided Decision = "undecided" // it has no entry, or one marked TODO
)

var lineageHeadings = [][2]string{{"namespace", "Namespace"}, {"project", "Project"}, {"system", "System"}, {"legacy", "Legacy"}}

// accessTables returns a table for each module that has CRDs.
func (r *Report) accessTables() []string {
	var blocks []string
	for _, u := range r.Units {
		if len(u.Resources) > 0 {
			blocks = append(blocks, "#### Access to the CRDs of "+code(u.Path), accessTable(u.Resources))
		}
	}
	if len(blocks) > 0 {
		blocks = append(blocks, "A level also has what the levels that it includes have.")
	}
	return blocks
}

func accessTable(resources []Resource) string {
	columns := slices.DeleteFunc(slices.Clone(lineageHeadings), func(column [2]string) bool {
		return !slices.ContainsFunc(resources, func(r Resource) bool { return r.grantsIn(column[0]) != "" })
	})
	heading := []string{"CRD", "Scope"}
	for _, column := range columns {
		heading = append(heading, column[1]+" levels")
	}
	rows := [][]string{append(heading, "Decision"), slices.Repeat([]string{"---"}, len(heading)+1)}
	for _, r := range resources {
		row := []string{code(r.Resource + "." + r.Group), prose(r.Scope)}
		for _, column := range columns {
			row = append(row, r.grantsIn(column[0]))
		}
		rows = append(rows, append(row, r.describeDecision()))
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		for j := range row {
			row[j] = strings.ReplaceAll(row[j], "|", `\|`) // it would end the cell, even in a code span
		}
		lines[i] = "| " + strings.Join(row, " | ") + " |"
	}
	return strings.Join(lines, "\n")
}

func (r Resource) grantsIn(lineage string) string {
	var lines []string
	for _, g := range r.Grants {
		if g.Lineage != lineage {
			continue
		}
		line := code(g.Level) + ": " + prose(strings.Join(g.Verbs, ", "))
		if g.Conditional {
			line += " (under some values)"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "<br>")
}

func (r Resource) describeDecision() string {
	switch {
	case r.Decision == Undecided:
		return "⚠️ no decision"
	case r.Decision == Excluded:
		return "excluded in `.dmtlint.yaml`"
	case r.Decision == NoAccess:
		return "no access: " + prose(strings.Join(strings.Fields(r.Reason), " "))
	case r.When != "":
		return "granted when " + code(r.When)
	}
	return "granted"
}
