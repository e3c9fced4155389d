// Package carrier says what applies an object, and what becomes of one that is removed.
package carrier

// Removals is what a change takes from the carriers of one unit.
type Removals struct{}
