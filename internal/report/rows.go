package report

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// row is one decision in the permission table: these holders gain or lose these permissions, here, under these values.
type row struct {
	setting
	holders []object.ID // roles, if the scope is unbound
	witness Witness
	entries []entry // sorted by permission

	// The entries and the holders as text, to compare rows by.
	can, who string
}

// setting is what all of a row's holders and permissions have in common.
type setting struct {
	unit      string
	direction Direction
	scope     string // a namespace, or one of the three below
	when      string // the witness in words
	through   string // what brings the change, unless it is a rule
	risk      string
	severity  Severity
	caveat    string // why the merge alone does not bring the change about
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
	at      location
}

// location is a line of head or of the base.
type location struct {
	object.Origin
	inBase bool
}

// effectiveChanges returns the changes that the views show.
func (r *Report) effectiveChanges() iter.Seq[Change] {
	return func(yield func(Change) bool) {
		for _, c := range r.Changes {
			if c.Effective && !yield(c) {
				return
			}
		}
	}
}

// holders returns all who gain or lose the permission, starting with those of the witness.
func (c Change) holders() []Holders {
	return append([]Holders{{Subjects: c.Subjects, Witness: c.Witness, Origin: c.Origin, InBase: c.InBase}}, c.Others...)
}

// table returns the rows, the most important first. Rows with the same permissions stay together in one inner list.
func (r *Report) table() [][]row {
	rows := joinHolders(r.rowsByHolders())
	slices.SortStableFunc(rows, func(a, b row) int {
		return cmp.Or(cmp.Compare(a.distance(), b.distance()), b.severity.Compare(a.severity), cmp.Compare(a.witness.remoteness(), b.witness.remoteness()),
			cmp.Compare(a.direction, b.direction))
	})
	// A twin is the same grant in another scope or under other values. A move is one from some holders to others.
	type likeness struct{ unit, can, twin, move string }
	var table [][]row
	index := map[likeness]int{}
	for _, row := range rows {
		twin := likeness{unit: row.unit, can: row.can, twin: string(row.direction) + row.who}
		move := likeness{unit: row.unit, can: row.can, move: row.when}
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
func (r row) distance() int {
	if r.witness.Deployment != "" {
		return 0
	}
	return 1
}

// rowsByHolders gathers the permissions that the same holders gain or lose in the same setting.
func (r *Report) rowsByHolders() []row {
	reported := map[[2]string]bool{} // configuration can silence a risk
	for _, f := range r.NewFindings() {
		reported[[2]string{f.Unit, f.Rule}] = true
	}
	var all []row
	for c := range r.effectiveChanges() {
		if !reported[[2]string{c.Unit, c.Risk}] {
			c.Risk, c.Severity = "", ""
		}
		all = append(all, c.rows()...)
	}
	rows := merge(all, func(r row) string { return r.who }, func(into *row, r row) { into.entries = append(into.entries, r.entries...) })
	for i := range rows {
		row := &rows[i]
		if row.witness.remoteness() == 0 && r.takesNoValues(row.unit) {
			row.witness.Text = ""
		}
		slices.SortStableFunc(row.entries, func(a, b entry) int { return cmp.Or(a.Compare(b.Permission), a.unknown.Compare(b.unknown)) })
		row.entries = slices.CompactFunc(row.entries, func(a, b entry) bool { return a.Permission == b.Permission && a.unknown == b.unknown })
		var can strings.Builder
		for _, e := range row.entries {
			fmt.Fprintf(&can, "%q%q", e.Permission, e.unknown)
		}
		row.can = can.String()
	}
	return rows
}

func (r *Report) takesNoValues(unit string) bool {
	return slices.ContainsFunc(r.Units, func(u Unit) bool {
		return u.Path == unit && (u.Kind == "manifests" || u.Kind == "kustomization")
	})
}

// joinHolders makes one row of those that differ only in their holders, and come from one file.
func joinHolders(rows []row) []row {
	key := func(r row) string { return r.can + r.entries[0].at.File }
	rows = merge(rows, key, func(into *row, r row) { into.holders = append(into.holders, r.holders...) })
	for i := range rows {
		slices.SortFunc(rows[i].holders, object.ID.Compare)
		rows[i].holders = slices.Compact(rows[i].holders)
		rows[i].who = fmt.Sprintf("%q", rows[i].holders)
	}
	return rows
}

// merge joins the rows that have one setting and one key.
func merge(rows []row, keyOf func(row) string, join func(into *row, other row)) []row {
	type key struct {
		setting
		rest string
	}
	var merged []row
	for _, alike := range groupBy(rows, func(r row) key { return key{r.setting, keyOf(r)} }) {
		for _, other := range alike[1:] {
			join(&alike[0], other)
		}
		merged = append(merged, alike[0])
	}
	return merged
}

// groupBy parts a list by a key, and keeps its order.
func groupBy[T any, K comparable](list []T, keyOf func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range list {
		key := keyOf(item)
		if _, seen := index[key]; !seen {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], item)
	}
	return groups
}

// rows returns a row of this one permission for each witness and scope.
func (c Change) rows() []row {
	var rows []row
	for _, h := range c.holders() {
		e := entry{Permission: c.Permission, at: location{h.Origin, h.InBase}}
		if c.Unknown {
			e.unknown = c.Role
		}
		for _, subjects := range groupBy(c.shownSubjects(h), func(s Subject) string { return s.Scope }) {
			r := row{witness: h.Witness, entries: []entry{e}, setting: setting{
				unit: c.Unit, direction: c.Direction, scope: subjects[0].Scope, when: h.Witness.Text, through: c.through(),
				risk: c.Risk, severity: c.Severity, caveat: c.caveat(),
			}}
			for _, s := range subjects {
				r.holders = append(r.holders, s.ID)
			}
			r.who = fmt.Sprintf("%q", r.holders)
			rows = append(rows, r)
		}
	}
	return rows
}

// shownSubjects returns the holders with the table's scopes. A chart's own aggregating
// role is left out beside its subjects, since it only passes the permission on.
func (c Change) shownSubjects(h Holders) []Subject {
	if len(h.Subjects) == 0 {
		return []Subject{{ID: c.Role, Scope: unbound}}
	}
	bound := slices.ContainsFunc(h.Subjects, func(s Subject) bool { return !s.Collects() })
	var shown []Subject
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

func (c Change) caveat() string {
	switch {
	case c.Undeployed:
		return "not deployed by GitOps"
	case c.Fate == Kept:
		return "removed from Git, still granted"
	case c.Fate == Pending:
		return "revoked after a manual step"
	case c.Fate == Unsure:
		return "unless a part of this change that was not reviewed grants it again"
	case c.NewInstallsOnly:
		return newInstallsText
	}
	return ""
}

func (c Change) through() string {
	switch {
	case c.Cause == ByAccount:
		return "by running as another ServiceAccount"
	case c.Unknown || len(c.Subjects) == 0:
		return ""
	case c.Cause == ByBinding || c.Cause == ByAggregation:
		return "through " + describe(c.Role)
	}
	return ""
}
