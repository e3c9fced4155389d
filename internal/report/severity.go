package report

import "slices"

// Severity is how much harm a risky permission allows. The zero Severity is none.
type Severity string

// The severities.
const (
	Low      Severity = "low"
	Medium   Severity = "medium"
	High     Severity = "high"
	Critical Severity = "critical"
)

// Severities lists the severities, lowest first, starting with none.
var Severities = []Severity{"", Low, Medium, High, Critical}

// Compare orders severities, lowest first.
func (s Severity) Compare(other Severity) int {
	return slices.Index(Severities, s) - slices.Index(Severities, other)
}
