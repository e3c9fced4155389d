package rules

// Fact is one single fault, named alike on every side.
type Fact struct {
	Rule, Name string
}

// FactSet holds the faults of some findings.
type FactSet map[Fact]bool

// AllFacts returns the faults that a finding groups.
func (f Finding) AllFacts() []Fact {
	names := f.Facts
	if len(names) == 0 {
		names = []string{f.Key}
	}
	facts := make([]Fact, len(names))
	for i, name := range names {
		facts[i] = Fact{f.Rule.ID, name}
	}
	return facts
}

// FactsOf collects the faults of findings.
func FactsOf(findings ...[]Finding) FactSet {
	set := FactSet{}
	for _, list := range findings {
		for _, f := range list {
			for _, fact := range f.AllFacts() {
				set[fact] = true
			}
		}
	}
	return set
}

// Count returns how many of a finding's faults the set has, and how many it lacks.
func (s FactSet) Count(f Finding) (has, lacks int) {
	for _, fact := range f.AllFacts() {
		if s[fact] {
			has++
		} else {
			lacks++
		}
	}
	return has, lacks
}
