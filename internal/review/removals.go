package review

import (
	"github.com/rbacbot/rbacbot/internal/carrier"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// markFates says which losses rest on an object that stays in the cluster.
func (r *unitReview) markFates(pass *rules.Pass, changes []report.Change) {}

// mergeRemovals makes one finding of those that several units or copies of a file have alike.
func mergeRemovals(r *report.Report) {}

// removals returns what the change takes from the unit's carriers.
func (r *unitReview) removals(pass *rules.Pass) *carrier.Removals { return &carrier.Removals{} }
