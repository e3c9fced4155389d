package markdown

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/report"
)

var lineageHeadings = [][2]string{{"namespace", "Namespace"}, {"project", "Project"}, {"system", "System"}, {"legacy", "Legacy"}}

// accessTables returns a table for each module that has CRDs.
func (r View) accessTables() []string {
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

func accessTable(resources []report.Resource) string {
	columns := slices.DeleteFunc(slices.Clone(lineageHeadings), func(column [2]string) bool {
		return !slices.ContainsFunc(resources, func(r report.Resource) bool { return grantsIn(r, column[0]) != "" })
	})
	heading := []string{"CRD", "Scope"}
	for _, column := range columns {
		heading = append(heading, column[1]+" levels")
	}
	rows := [][]string{append(heading, "Decision"), slices.Repeat([]string{"---"}, len(heading)+1)}
	for _, r := range resources {
		row := []string{code(r.Resource + "." + r.Group), prose(r.Scope)}
		for _, column := range columns {
			row = append(row, grantsIn(r, column[0]))
		}
		rows = append(rows, append(row, describeDecision(r)))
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

func grantsIn(r report.Resource, lineage string) string {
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

func describeDecision(r report.Resource) string {
	switch {
	case r.Decision == report.Undecided:
		return "⚠️ no decision"
	case r.Decision == report.Excluded:
		return "excluded in `.dmtlint.yaml`"
	case r.Decision == report.NoAccess:
		return "no access: " + prose(strings.Join(strings.Fields(r.Reason), " "))
	case r.When != "":
		return "granted when " + code(r.When)
	}
	return "granted"
}
