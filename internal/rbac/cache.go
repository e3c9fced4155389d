package rbac

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Cache keeps what is derived from one object, for all the variants, sides and trials of a unit that share it.
// It is not safe for concurrent use.
type Cache struct {
	numbers   map[*object.Object]int
	contents  map[content]int
	sets      map[int]*set
	selectors map[*object.Object][]labels.Selector
	scopes    map[*object.Object]string
	added     map[[2]*set][]grant // what the first lists and the second does not cover
	faults    map[int]Faults
	madeUp    map[*object.Object]bool // see RefusedForMadeUp
	mentions  map[*object.Object][]Mention
}

// content is all that access depends on in an object.
type content struct {
	id     object.ID
	text   string
	unique *object.Object // for an object that has no text
}

// NewCache returns a cache that has seen nothing.
func NewCache() *Cache {
	return &Cache{
		numbers: map[*object.Object]int{}, contents: map[content]int{}, sets: map[int]*set{},
		selectors: map[*object.Object][]labels.Selector{}, scopes: map[*object.Object]string{},
		added: map[[2]*set][]grant{}, faults: map[int]Faults{}, madeUp: map[*object.Object]bool{},
		mentions: map[*object.Object][]Mention{},
	}
}

// number is equal for objects that give the same access.
func (c *Cache) number(o *object.Object) int {
	if n, known := c.numbers[o]; known {
		return n
	}
	key := content{id: o.ID}
	switch {
	case o.RunsAs != "":
		key.text = o.RunsAs
	case o.JSON == nil:
		key.unique = o
	case o.IsRBAC() || o.IsUserGroup() || o.IsConstraints():
		key.text = string(o.JSON)
	}
	if _, known := c.contents[key]; !known {
		c.contents[key] = len(c.contents)
	}
	c.numbers[o] = c.contents[key]
	return c.numbers[o]
}

// Faults is what the API server makes of a role, a binding or a ServiceAccount.
type Faults struct {
	Refusals []Refusal
	Dropped  []DroppedField
}

// Faults validates an object of an RBAC kind.
func (c *Cache) Faults(o *object.Object) Faults {
	n := c.number(o)
	faults, known := c.faults[n]
	if !known {
		if faults.Refusals = Refusals(o); o.Malformed == "" {
			faults.Dropped = walkFields(o, formOf(o.Kind)).dropped
		}
		c.faults[n] = faults
	}
	return faults
}

var emptySet = &set{targets: map[object.Permission]bool{}, positions: map[object.Permission]int{}}

func (c *Cache) set(definitions []*object.Object) *set {
	switch len(definitions) {
	case 0:
		return emptySet
	case 1:
		n := c.number(definitions[0])
		if c.sets[n] == nil {
			c.sets[n] = newSet(definitions)
		}
		return c.sets[n]
	}
	return newSet(definitions)
}

// selectorsOf returns an aggregating role's selectors. An invalid one selects nothing.
func (c *Cache) selectorsOf(o *object.Object) []labels.Selector {
	if o.AggregationRule != nil && c.selectors[o] == nil {
		c.selectors[o] = selectorsOf(o)
	}
	return c.selectors[o]
}

func selectorsOf(o *object.Object) (selectors []labels.Selector) {
	if o.Kind != object.ClusterRole || o.AggregationRule == nil {
		return nil
	}
	for _, written := range o.AggregationRule.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&written)
		if err != nil {
			selector = labels.Nothing()
		}
		selectors = append(selectors, selector)
	}
	return selectors
}

// scopeOf returns the spec.scope of a CustomResourceDefinition.
func (c *Cache) scopeOf(crd *object.Object) string {
	if _, known := c.scopes[crd]; !known {
		var fields struct{ Spec struct{ Scope string } }
		_ = json.Unmarshal(crd.JSON, &fields) // a malformed one leaves the scope unknown
		c.scopes[crd] = fields.Spec.Scope
	}
	return c.scopes[crd]
}
