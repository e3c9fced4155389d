package yamlfile

import (
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Nearest returns the valid word that a misspelled one most likely stands for, or "".
// Of several that are as near, it takes the first.
func Nearest(word string, valid []string) string {
	nearest, best := "", max(2, len(word)/4)+1
	for _, candidate := range valid {
		if len(word) > 2*len(candidate)+2 {
			continue
		}
		a, b := strings.ToLower(word), strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(a, b)
		if len(a) >= 4 && strings.HasPrefix(b, a) {
			distance = min(distance, 2)
		}
		if distance < best && distance < len(candidate) {
			nearest, best = candidate, distance
		}
	}
	return nearest
}

// Suggest ends a message about an unknown word: it offers the nearest valid one, or lists them.
func Suggest(word string, valid []string) string {
	if nearest := Nearest(word, valid); nearest != "" {
		return "did you mean " + object.Quote(nearest) + "?"
	}
	return "use one of " + object.QuoteAll(valid)
}
