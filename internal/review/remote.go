package review

import (
	"context"

	"github.com/rbacbot/rbacbot/internal/object"
)

// fetched is a remote chart, as a worker gets it.
type fetched struct {
	Chart   object.RemoteChart
	Archive object.Archive
}

// fetchCharts fills the jobs' Archives. named lists the remote charts of the base's deployments.
func (w *workspace) fetchCharts(ctx context.Context, options Options, jobs []pair, named []object.RemoteChart) {
}

// archives returns the job's remote charts as a render.Session takes them.
func (p pair) archives() map[object.RemoteChart]object.Archive {
	archives := map[object.RemoteChart]object.Archive{}
	for _, f := range p.Archives {
		archives[f.Chart] = f.Archive
	}
	return archives
}
