package report

import "slices"

// Level is how much a finding matters.
type Level string

// The levels. Off occurs in configuration only; as a threshold it means "never".
const (
	Off     Level = "off"
	Note    Level = "note"
	Warning Level = "warning"
	Error   Level = "error"
)

// Levels lists the levels, lowest first.
var Levels = []Level{Off, Note, Warning, Error}

// Compare orders levels, lowest first.
func (l Level) Compare(other Level) int { return slices.Index(Levels, l) - slices.Index(Levels, other) }

// Judge sets the verdict: the report fails on a new finding at or above the threshold.
func (r *Report) Judge(threshold Level) {
	r.Verdict = Pass
	for _, f := range r.Findings {
		if f.New && threshold != Off && f.Level.Compare(threshold) >= 0 {
			r.Verdict = Fail
		}
	}
}

// Threshold reads the value of --fail-on and of the Action's fail-on input.
func Threshold(failOn string) (level Level, valid bool) {
	level, valid = map[string]Level{"error": Error, "warning": Warning, "never": Off}[failOn]
	return level, valid
}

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
