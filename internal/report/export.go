package report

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
