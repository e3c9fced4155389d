package report

import (
	"fmt"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Export is the account of the objects in a cluster's export.
type Export struct {
	File        string `json:"file"`
	GitOpsFound bool   `json:"gitopsFound"` // if false, every object is skipped

	// Evaluated objects pass, are undetermined, or have a finding, which the configuration may hide.
	Evaluated    int `json:"evaluated"`
	Passed       int `json:"passed"`
	Undetermined int `json:"undetermined"`
	Skipped      int `json:"skipped"`
}

// unchecked reports whether this is an export of which nothing was evaluated.
func (e *Export) unchecked() bool { return e != nil && e.Evaluated == 0 }

func (e *Export) sentence() string {
	if !e.GitOpsFound {
		return object.Quote(e.File) + ": no GitOps found in it or in the repository, so nothing was evaluated. " +
			"If the cluster has Argo CD or Flux, add its Applications, Kustomizations or HelmReleases to the export."
	}
	text := fmt.Sprintf("%s: %s evaluated, %d passed, %d undetermined; %d skipped.",
		object.Quote(e.File), object.Count(e.Evaluated, "object"), e.Passed, e.Undetermined, e.Skipped)
	switch {
	case e.Evaluated == 0:
		text += " Only roles, bindings, ServiceAccounts and workloads are evaluated, apart from the cluster's own."
	case e.Undetermined > 0:
		text += " An instance label may name an Application, and none is known: add `applications.argoproj.io` to the export."
	}
	return text
}
