package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// Row is one decision in the permission table: these holders gain or lose these permissions, here, under these values.
type Row struct {
	setting
	Holders []object.ID // roles, if the scope is unbound
	Witness report.Witness
	entries []entry // sorted by permission

	// The entries and the holders as text, to compare rows by.
	Can, Who string
}

// setting is what all of a row's holders and permissions have in common.
type setting struct {
	Unit      string
	Direction report.Direction
	Scope     string // a namespace, or one of the three below
	When      string // the witness in words
	Through   string // what brings the change, unless it is a rule
	Risk      string
	Severity  report.Severity
	Caveat    string // why the merge alone does not bring the change about
}

// The scopes that are no namespace.
const (
	wholeCluster  = "*"
	whereverBound = "(wherever bound)"
	unbound       = "(unbound)"
)

// entry is a permission and its origin. If unknown is set, it stands for all that this role has.
type entry struct {
	object.Permission
	unknown object.ID
	at      Location
}

// EffectiveChanges returns the changes that the views show.
func EffectiveChanges(r *report.Report) []report.Change {
	return slices.DeleteFunc(slices.Clone(r.Changes), func(c report.Change) bool { return !c.Effective })
}

// HoldersOf returns all who gain or lose the permission, starting with those of the witness.
func HoldersOf(c report.Change) []report.Holders {
	return append([]report.Holders{{Subjects: c.Subjects, Witness: c.Witness, Origin: c.Origin, InBase: c.InBase}}, c.Others...)
}

// Table returns the rows, the most important first. Rows with the same permissions stay together in one inner list.
func Table(r *report.Report) [][]Row {
	rows := joinHolders(rowsByHolders(r))
	slices.SortStableFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(a.distance(), b.distance()), b.Severity.Compare(a.Severity), cmp.Compare(Remoteness(a.Witness), Remoteness(b.Witness)),
			cmp.Compare(a.Direction, b.Direction))
	})
	// A twin is the same grant in another scope or under other values. A move is one from some holders to others.
	type likeness struct{ unit, can, twin, move string }
	var table [][]Row
	index := map[likeness]int{}
	for _, row := range rows {
		twin := likeness{unit: row.Unit, can: row.Can, twin: string(row.Direction) + row.Who}
		move := likeness{unit: row.Unit, can: row.Can, move: row.When}
		i, found := index[twin]
		if !found {
			i, found = index[move]
		}
		if !found {
			i, table = len(table), append(table, nil)
		}
		table[i], index[twin], index[move] = append(table[i], row), i, i
	}
	return table
}

// distance puts what a deployment shows before what only other values do.
func (r Row) distance() int {
	if r.Witness.Deployment != "" {
		return 0
	}
	return 1
}

// rowsByHolders gathers the permissions that the same holders gain or lose in the same setting.
func rowsByHolders(r *report.Report) []Row {
	reported := map[[2]string]bool{} // configuration can silence a risk
	for _, f := range r.NewFindings() {
		reported[[2]string{f.Unit, f.Rule}] = true
	}
	var all []Row
	for _, c := range EffectiveChanges(r) {
		if !reported[[2]string{c.Unit, c.Risk}] {
			c.Risk, c.Severity = "", ""
		}
		all = append(all, rowsOf(c)...)
	}
	rows := merge(all, func(r Row) string { return r.Who }, func(into *Row, r Row) { into.entries = append(into.entries, r.entries...) })
	for i := range rows {
		row := &rows[i]
		if Remoteness(row.Witness) == 0 && !TakesValues(r.Units, row.Unit) {
			row.Witness.Text = ""
		}
		slices.SortStableFunc(row.entries, func(a, b entry) int { return cmp.Or(a.Compare(b.Permission), a.unknown.Compare(b.unknown)) })
		row.entries = slices.CompactFunc(row.entries, func(a, b entry) bool { return a.Permission == b.Permission && a.unknown == b.unknown })
		var can strings.Builder
		for _, e := range row.entries {
			fmt.Fprintf(&can, "%q%q", e.Permission, e.unknown)
		}
		row.Can = can.String()
	}
	return rows
}

// TakesValues reports whether values bear on what lies at a path.
func TakesValues(units []report.Unit, path string) bool {
	return !slices.ContainsFunc(units, func(u report.Unit) bool { return u.Path == path && !u.TakesValues() })
}

// joinHolders makes one row of those that differ only in their holders, and come from one file.
func joinHolders(rows []Row) []Row {
	key := func(r Row) string { return r.Can + r.entries[0].at.File }
	rows = merge(rows, key, func(into *Row, r Row) { into.Holders = append(into.Holders, r.Holders...) })
	for i := range rows {
		slices.SortFunc(rows[i].Holders, object.ID.Compare)
		rows[i].Holders = slices.Compact(rows[i].Holders)
		rows[i].Who = fmt.Sprintf("%q", rows[i].Holders)
	}
	return rows
}

// merge joins the rows that have one setting and one key.
func merge(rows []Row, keyOf func(Row) string, join func(into *Row, other Row)) []Row {
	type key struct {
		setting
		rest string
	}
	var merged []Row
	for _, alike := range object.GroupBy(rows, func(r Row) key { return key{r.setting, keyOf(r)} }) {
		for _, other := range alike[1:] {
			join(&alike[0], other)
		}
		merged = append(merged, alike[0])
	}
	return merged
}

// rowsOf returns a row of this one permission for each witness and scope.
func rowsOf(c report.Change) []Row {
	var rows []Row
	for _, h := range HoldersOf(c) {
		e := entry{Permission: c.Permission, at: Location{h.Origin, h.InBase}}
		if c.Unknown {
			e.unknown = c.Role
		}
		for _, subjects := range object.GroupBy(shownSubjects(c, h), func(s report.Subject) string { return s.Scope }) {
			r := Row{Witness: h.Witness, entries: []entry{e}, setting: setting{
				Unit: c.Unit, Direction: c.Direction, Scope: subjects[0].Scope, When: h.Witness.Text, Through: throughOf(c),
				Risk: c.Risk, Severity: c.Severity, Caveat: caveatOf(c),
			}}
			for _, s := range subjects {
				r.Holders = append(r.Holders, s.ID)
			}
			r.Who = fmt.Sprintf("%q", r.Holders)
			rows = append(rows, r)
		}
	}
	return rows
}

// shownSubjects returns the holders with the table's scopes. A chart's own aggregating
// role is left out beside its subjects, since it only passes the permission on.
func shownSubjects(c report.Change, h report.Holders) []report.Subject {
	if len(h.Subjects) == 0 {
		return []report.Subject{{ID: c.Role, Scope: unbound}}
	}
	bound := slices.ContainsFunc(h.Subjects, func(s report.Subject) bool { return !s.Collects() })
	var shown []report.Subject
	for _, s := range h.Subjects {
		if bound && s.Kind == object.ClusterRole && !forPeople(s.Name) {
			continue
		}
		if s.Collects() && s.Scope == wholeCluster {
			s.Scope = whereverBound
		}
		shown = append(shown, s)
	}
	return shown
}

// forPeople reports whether a ClusterRole is one that Kubernetes or Deckhouse gives to a cluster's users.
func forPeople(role string) bool {
	return role == "admin" || role == "edit" || role == "view" || strings.HasPrefix(role, "d8:")
}

func caveatOf(c report.Change) string {
	switch {
	case c.Undeployed:
		return "not deployed by GitOps"
	case c.Fate == report.Kept:
		return "removed from Git, still granted"
	case c.Fate == report.Pending:
		return "revoked after a manual step"
	case c.Fate == report.Unsure:
		return "unless a part of this change that was not reviewed grants it again"
	case c.NewInstallsOnly:
		return newInstallsText
	}
	return ""
}

func throughOf(c report.Change) string {
	switch {
	case c.Cause == report.ByAccount:
		return "by running as another ServiceAccount"
	case c.Unknown || len(c.Subjects) == 0:
		return ""
	case c.Cause == report.ByBinding || c.Cause == report.ByAggregation:
		return "through " + Describe(c.Role)
	}
	return ""
}
