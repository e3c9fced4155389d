package render

import (
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// Job is the review of one unit, as plain data for a worker.
type Job struct {
	Source string // the name of the one that lists the unit; empty if the unit is only a name for its deployments
	unit.Pair

	Deployments []object.Sides[string] // by their keys; either may be empty
	Undeployed  object.Sides[[]string] // the unit's sources that no root reaches

	Wanted   []object.RemoteChart // what its deployments need, on either side
	Revalued []Revalued           // what they give the chart differently
	Archives []Fetched
	Repeats  bool // an earlier job has the same remote charts, and tries them under other values
}

// Current returns the unit as head has it, or else as the base did.
func (j Job) Current() unit.Unit { return *object.Current(j.Pair) }

// IsOnlyDeployed reports whether the job renders nothing but deployments.
func (j Job) IsOnlyDeployed() bool { return j.Source == "" }

// Revalued is a value that the change alters in a deployment of a chart. An empty path stands for all.
type Revalued struct {
	Path []string
	At   object.Origin
}

// Fetched is a remote chart, as a worker gets it.
type Fetched struct {
	Chart   object.RemoteChart
	Archive object.Archive

	// At is set for a dependency with a problem: the changed line that asked for it.
	At object.Origin
}

// ArchivesByChart returns the job's remote charts as a session of Helm takes them.
func (j Job) ArchivesByChart() map[object.RemoteChart]object.Archive {
	archives := map[object.RemoteChart]object.Archive{}
	for _, f := range j.Archives {
		archives[f.Chart] = f.Archive
	}
	return archives
}
