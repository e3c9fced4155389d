package object

import (
	"maps"
	"slices"
)

// SortedKeys returns the keys of a map in order.
func SortedKeys[V any](m map[string]V) []string {
	keys := slices.AppendSeq(slices.Grow([]string(nil), len(m)), maps.Keys(m))
	slices.Sort(keys)
	return keys
}
