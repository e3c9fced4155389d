// Package held tabulates who has which permission in each variant, compares two such tables,
// and edits a role to have other permissions. It knows no format of declaration.
package held

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
)

// Right is one thing that someone may do somewhere.
type Right struct {
	Who   string
	Where string // rbac.All for the whole cluster
	object.Permission

	// Other names what is no single permission, such as a role whose rules are unknown. Only the same word covers it.
	Other string
}

// Compare orders rights by their fields in turn.
func (r Right) Compare(o Right) int {
	return cmp.Or(cmp.Compare(r.Who, o.Who), cmp.Compare(r.Where, o.Where), cmp.Compare(r.Other, o.Other), r.Permission.Compare(o.Permission))
}

// Covers reports whether having the right allows all that another does, whoever has them.
func (r Right) Covers(o Right) bool {
	return (r.Where == o.Where || r.Where == rbac.All) && r.Other == o.Other && (r.Other != "" || rbac.Covers(r.Permission, o.Permission))
}

// Variants is a set of positions among a unit's renders.
type Variants = sets.Set[int]

// First returns the variant nearest to the defaults. The set is not empty.
func First(variants Variants) int { return slices.Min(variants.UnsortedList()) }

// Table holds the variants in which each right holds.
type Table map[Right]Variants

// Add notes that a right holds in those variants.
func (t Table) Add(r Right, variants ...int) {
	if t[r] == nil {
		t[r] = Variants{}
	}
	t[r].Insert(variants...)
}

// Rights lists them, sorted.
func (t Table) Rights() []Right { return slices.SortedFunc(maps.Keys(t), Right.Compare) }

// Exceeding returns each right of a with the variants in which b gives the same holder nothing that covers it.
func Exceeding(a, b Table) Table {
	byHolder := map[string][]Right{}
	for r := range b {
		byHolder[r.Who] = append(byHolder[r.Who], r)
	}
	exceeding := Table{}
	for r, variants := range a {
		left := variants.Difference(b[r])
		for _, other := range byHolder[r.Who] {
			if len(left) > 0 && other.Covers(r) {
				left = left.Difference(b[other])
			}
		}
		if len(left) > 0 {
			exceeding[r] = left
		}
	}
	return exceeding
}
