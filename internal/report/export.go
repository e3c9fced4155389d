package report

// Export counts the objects of a cluster's export.
type Export struct{}

func (e *Export) sentence() string { return "" }
