package report

import (
	"io"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Holdings says who holds one permission, and how much of each unit was searched.
type Holdings struct {
	Schema     int               `json:"schema"`
	Permission object.Permission `json:"permission"` // as asked
	Holdings   []Holding         `json:"holdings"`
	Units      []Unit            `json:"units"`
}

// Holding is one way in which a subject has the permission.
type Holding struct {
	Unit              string         `json:"unit"`
	Subject           *Subject       `json:"subject,omitempty"` // nil for a role that nothing here binds
	Role              object.ID      `json:"role"`
	object.Permission                // as the rule lists it, wildcards and name included
	Unknown           bool           `json:"unknown,omitempty"` // the repository does not define the role, so the subject may have it
	Witness           Witness        `json:"witness"`
	object.Origin                    // the rule's line or, for a built-in or unknown role, the binding's
	BoundAt           *object.Origin `json:"boundAt,omitempty"` // the line that gives the subject the role
}

// WriteJSON writes the holdings with the conventions of a report.
func (h *Holdings) WriteJSON(w io.Writer) error {
	filled := *h
	filled.Units = fillUnits(h.Units)
	filled.Holdings = fill(h.Holdings, func(held *Holding) { held.Witness.Values = fillMap(held.Witness.Values) })
	return encodeJSON(w, filled)
}
