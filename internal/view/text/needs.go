package text

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
)

var evidence = map[string]string{
	"configuration": "as configured", "command": "by its command", "image": "by its image", "markers": "by its markers", "calls": "by the calls that it makes",
}

// WriteNeeds writes each account's permissions beside the calls that use them.
func WriteNeeds(n *report.Needs, w io.Writer, colour bool) error {
	t := &terminal{colour: colour}
	for _, p := range n.Programs {
		name := "The program in " + object.Quote(p.Path)
		if p.Path == "." {
			name = "The program at the top"
		}
		if p.Unread != "" {
			t.line(t.paint(bold, name+" was not read: "+p.Unread+"."))
		} else if len(p.Installs) == 0 {
			t.line(t.paint(bold, name+" runs as no account that was found."), "If it has one here, name it under `programs` in .rbacbot.yaml.")
			t.uses(plain, "Needed", p.Needs)
		}
		for _, i := range p.Installs {
			who := "as ServiceAccount " + object.List(object.Quoted(i.Accounts))
			if i.Accounts[0] == "" {
				who = "with the generated roles"
			}
			t.line(t.paint(bold, fmt.Sprintf("%s runs %s of %s", name, who, object.Quote(i.Unit))), t.paint(dim, "("+evidence[i.TiedBy]+")"))
			if i.Unknown {
				t.line(" ", t.paint(yellow, "It also has a role whose rules lie elsewhere, so nothing is listed as missing."))
			}
			t.uses(red, "Needed and missing", i.Missing)
			t.uses(green, "Granted and used", i.Used)
			t.uses(yellow, "Granted, with no use found", i.Unused)
		}
		if len(p.Unresolved) > 0 {
			t.line(t.paint(yellow, object.Count(len(p.Unresolved), "call")+" could not be resolved:"), t.paint(plain, someLines(p.Unresolved)))
		} else if p.Unread == "" {
			t.line("No call was left unresolved.")
		}
		t.line()
	}
	for _, gap := range n.Gaps {
		t.line(t.paint(bold, gap.String()+":"), t.paint(yellow, "gap:"), t.paint(plain, gap.Reason))
	}
	if len(n.Programs) == 0 {
		t.line("Found no Go program that calls the API server.")
	} else {
		t.line(t.paint(dim, "Read "+object.Count(len(n.Programs), "program")+". Calls that dependencies make by themselves are not seen."))
	}
	_, err := io.WriteString(w, t.String())
	return err
}

// uses writes a row for the verbs that have the same resource and the same lines.
func (t *terminal) uses(s style, title string, uses []report.Use) {
	if len(uses) == 0 {
		return
	}
	t.line(" ", t.paint(s, title))
	where := func(u report.Use) string {
		switch {
		case u.Maybe:
			return "perhaps " + someLines(u.Calls)
		case u.ClusterWide:
			return someLines(u.Calls) + ", cluster-wide"
		case len(u.Calls) == 0 && u.Rule != nil:
			return u.Rule.String()
		}
		return someLines(u.Calls)
	}
	table := tabwriter.NewWriter(t, 0, 0, 2, ' ', 0)
	for _, row := range object.GroupBy(uses, func(u report.Use) [2]string { return [2]string{u.Target(), where(u)} }) {
		var verbs []string
		for _, u := range row {
			verbs = append(verbs, u.Verb)
		}
		slices.SortStableFunc(verbs, func(a, b string) int { return slices.Index(rbac.Verbs, a) - slices.Index(rbac.Verbs, b) })
		fmt.Fprintf(table, "    %s\t%s\t%s\n", t.paint(plain, strings.ReplaceAll(row[0].Target(), "`", "")), t.paint(plain, strings.Join(verbs, ", ")), t.paint(plain, where(row[0])))
	}
	table.Flush()
}

func someLines(lines []object.Origin) string {
	switch len(lines) {
	case 0:
		return ""
	case 1:
		return lines[0].String()
	case 2:
		return fmt.Sprintf("%s and %s", lines[0], lines[1])
	}
	return fmt.Sprintf("%s and %d more", lines[0], len(lines)-1)
}
