package argopolicy

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gobwas/glob"

	"github.com/rbacbot/rbacbot/internal/object"
)

// fresh fills a wildcard in a sample. No name holds it, so only another wildcard matches it.
const fresh = "~~~"

const metacharacters = `*?[{\`

// maxAlternatives bounds what the braces of one pattern expand to.
const maxAlternatives = 256

var globs, expressions sync.Map // by pattern; nil for an invalid one

func compileGlob(pattern string) (compiled glob.Glob) {
	if known, found := globs.Load(pattern); found {
		compiled, _ = known.(glob.Glob)
		return compiled
	}
	defer func() {
		_ = recover() // the library panics on some malformed braces
		globs.Store(pattern, compiled)
	}()
	compiled, _ = glob.Compile(pattern)
	return compiled
}

// IsGlob reports whether a pattern is valid in glob mode.
func IsGlob(pattern string) bool { return IsLiteral(pattern) || compileGlob(pattern) != nil }

// IsLiteral reports whether a glob matches only itself.
func IsLiteral(pattern string) bool { return !strings.ContainsAny(pattern, metacharacters) }

// Matches applies a glob as Argo CD does: to the whole text, with `*` crossing slashes.
func Matches(pattern, text string) (matches bool) {
	if IsLiteral(pattern) {
		return pattern == text
	}
	defer func() { _ = recover() }() // as above, for an empty alternative
	compiled := compileGlob(pattern)
	return compiled != nil && compiled.Match(text)
}

// Expression compiles a pattern of regex mode. It is nil for an invalid one.
func Expression(pattern string) *regexp.Regexp {
	known, found := expressions.Load(pattern)
	if !found {
		known, _ = regexp.Compile(pattern)
		expressions.Store(pattern, known)
	}
	expression, _ := known.(*regexp.Regexp)
	return expression
}

func literalPrefix(pattern string) string {
	if i := strings.IndexAny(pattern, metacharacters); i >= 0 {
		return pattern[:i]
	}
	return pattern
}

var (
	innermostBraces = regexp.MustCompile(`\{([^{}]*)\}`)
	stars           = regexp.MustCompile(`\*\*+`)
	wildcard        = regexp.MustCompile(`\\.|\*|\?|\[[^\]]*\]`)
)

// alternatives expands the braces of a valid glob. Past maxAlternatives the rest is left out, and complete is false.
func alternatives(pattern string) (expanded []string, complete bool) {
	if !IsGlob(pattern) {
		return nil, true
	}
	if !strings.Contains(pattern, "{") && !strings.Contains(pattern, "**") {
		return []string{pattern}, true
	}
	pending := []string{pattern}
	for len(pending) > 0 && len(expanded) < maxAlternatives {
		last := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		at := innermostBraces.FindStringIndex(last)
		if at == nil {
			expanded = append(expanded, stars.ReplaceAllString(last, "*"))
			continue
		}
		for choice := range strings.SplitSeq(last[at[0]+1:at[1]-1], ",") {
			pending = append(pending, last[:at[0]]+choice+last[at[1]:])
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(expanded))), len(pending) == 0
}

// pad lets the last `*` of a pattern stand for as many segments as it takes to have that many slashes.
func pad(pattern string, slashes int) string {
	star, missing := strings.LastIndexByte(pattern, '*'), slashes-strings.Count(pattern, "/")
	if star < 0 || missing <= 0 {
		return pattern
	}
	return pattern[:star] + strings.Repeat("*/", missing) + pattern[star:]
}

// sample returns the most general text that a pattern without braces matches, with at least that many slashes if it can.
func sample(pattern string, slashes int) string {
	if pattern = pad(pattern, slashes); !strings.ContainsAny(pattern, `?[\`) {
		return strings.ReplaceAll(pattern, "*", fresh)
	}
	return wildcard.ReplaceAllStringFunc(pattern, func(w string) string {
		switch w[0] {
		case '*':
			return fresh
		case '\\':
			return w[1:]
		}
		for _, r := range fresh + w[1:] {
			if Matches(w, string(r)) {
				return string(r)
			}
		}
		return w
	})
}

// overlap returns a pattern for what two have in common, found segment by segment.
func overlap(a, b string, slashes int) (both string, found bool) {
	switch {
	case a == b || Matches(b, sample(a, slashes)):
		return a, true
	case Matches(a, sample(b, slashes)):
		return b, true
	case IsLiteral(a) || IsLiteral(b):
		return "", false
	}
	slashes = max(slashes, strings.Count(a, "/"), strings.Count(b, "/"))
	ours, theirs := strings.Split(pad(a, slashes), "/"), strings.Split(pad(b, slashes), "/")
	if len(ours) != len(theirs) {
		return "", false
	}
	for i := range ours {
		ours[i] = overlapOfSegments(ours[i], theirs[i])
	}
	both = strings.Join(ours, "/")
	example := sample(both, slashes)
	return both, Matches(a, example) && Matches(b, example)
}

// overlapOfSegments makes `team-*-prod` of `team-*` and `*-prod`. Its caller tests the result.
func overlapOfSegments(a, b string) string {
	switch {
	case Matches(b, sample(a, 0)):
		return a
	case Matches(a, sample(b, 0)):
		return b
	case strings.HasSuffix(a, "*") && strings.HasPrefix(b, "*"):
		return a + b[1:]
	case strings.HasSuffix(b, "*") && strings.HasPrefix(a, "*"):
		return b + a[1:]
	}
	return a
}

// index finds items by the literal start of a pattern, so that a request meets few lines however long the policy is.
type index[T any] struct {
	byPrefix map[string][]T
	prefixes []string // sorted; built when first needed
}

func (x *index[T]) add(pattern string, item T) {
	if x.byPrefix == nil {
		x.byPrefix = map[string][]T{}
	}
	prefix := literalPrefix(pattern)
	x.byPrefix[prefix], x.prefixes = append(x.byPrefix[prefix], item), nil
}

// above returns the items whose pattern may match a text.
func (x *index[T]) above(text string) []T {
	var items []T
	for i := 0; i <= len(text) && x.byPrefix != nil; i++ {
		items = append(items, x.byPrefix[text[:i]]...)
	}
	return items
}

// around returns the items whose pattern may have something in common with another.
func (x *index[T]) around(pattern string) []T {
	prefix := literalPrefix(pattern)
	items := x.above(prefix)
	if prefix == pattern {
		return items
	}
	if x.prefixes == nil {
		x.prefixes = object.SortedKeys(x.byPrefix)
	}
	i, itself := slices.BinarySearch(x.prefixes, prefix)
	if itself {
		i++
	}
	for ; i < len(x.prefixes) && strings.HasPrefix(x.prefixes[i], prefix); i++ {
		items = append(items, x.byPrefix[x.prefixes[i]]...)
	}
	return items
}
