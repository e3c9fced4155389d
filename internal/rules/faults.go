package rules

// Fault is one single fault, named alike on every side.
type Fault struct {
	Rule, Name string
}

// FaultSet holds the faults of some findings.
type FaultSet map[Fault]bool

// AllFaults returns the faults that a finding groups.
func (f Finding) AllFaults() []Fault {
	names := f.Faults
	if len(names) == 0 {
		names = []string{f.Key}
	}
	facts := make([]Fault, len(names))
	for i, name := range names {
		facts[i] = Fault{f.Rule.ID, name}
	}
	return facts
}

// FaultsOf collects the faults of findings.
func FaultsOf(findings ...[]Finding) FaultSet {
	set := FaultSet{}
	for _, list := range findings {
		for _, f := range list {
			for _, fact := range f.AllFaults() {
				set[fact] = true
			}
		}
	}
	return set
}

// Count returns how many of a finding's faults the set has, and how many it lacks.
func (s FaultSet) Count(f Finding) (has, lacks int) {
	for _, fact := range f.AllFaults() {
		if s[fact] {
			has++
		} else {
			lacks++
		}
	}
	return has, lacks
}
