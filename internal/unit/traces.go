package unit

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
)

var (
	terraformGrant = regexp.MustCompile(`(?m)^[ \t]*resource\s+"?kubernetes_(cluster_)?role(_binding)?(_v1)?"?\s+\S+\s*\{`)
	encodedValue   = regexp.MustCompile(`(?m):[ \t]+["']?([A-Za-z0-9+/]{100,}={0,2})["',\r ]*$`)
	// A schema has the key too, but no verb after it.
	ruleVerbs  = regexp.MustCompile(`\bverbs` + assigned + `[-\[\s"'\\]*(\*|\{\{|\$|(get|list|watch|create|update|patch|delete|deletecollection|bind|escalate|impersonate|use|approve|sign)\b)`)
	ruleGroups = regexp.MustCompile(`\bapi(G|_g)roups` + assigned)
)

// Traces finds what grants access without the form of a role or a binding, outside the given ones:
// Terraform's resources, manifests in base64, and policy rules.
func Traces(text []byte, known []Grant) []Grant {
	blocks, values, verbs := terraformGrant.FindAllIndex(text, -1), encodedValue.FindAllSubmatchIndex(text, -1), ruleVerbs.FindAllIndex(text, -1)
	if len(blocks)+len(values)+len(verbs) == 0 {
		return nil
	}
	s := newSource(string(text))
	var traces []Grant
	add := func(g Grant, first, last int) {
		g.source, g.first, g.column = s, first, s.rows[first].keys
		g.Line, g.At, g.EndLine = s.rows[first].line, s.rows[first].line, s.rows[last].line
		overlaps := func(other Grant) bool { return other.Line <= g.EndLine && g.Line <= other.EndLine }
		if !slices.ContainsFunc(known, overlaps) && !slices.ContainsFunc(traces, overlaps) && !g.isFlowSchemaRule() {
			traces = append(traces, g)
		}
	}
	var bodies []int
	for _, match := range blocks {
		bodies = append(bodies, match[1])
	}
	for i, around := range braces(s.text, bodies) {
		if around[1] > 0 {
			add(Grant{Text: s.text[blocks[i][0]:around[1]]}, s.rowAt(blocks[i][0]), s.rowAt(around[1]-1))
		}
	}
	for _, match := range values {
		if decoded, err := base64.StdEncoding.DecodeString(s.text[match[2]:match[3]]); err == nil && len(Grants(decoded)) > 0 {
			add(Grant{Nested: true, encoded: true}, s.rowAt(match[0]), s.rowAt(match[0]))
		}
	}
	for _, match := range verbs {
		at := s.rowAt(match[0])
		first, last := s.block(at)
		if ruleGroups.MatchString(s.rows[at].content) {
			first, last = at, at // in flow style
		}
		rule := s.text[s.rows[first].offset : s.rows[last].offset+s.rows[last].keys+len(s.rows[last].content)]
		if ruleGroups.MatchString(rule) && !s.rows[at].isFiller() {
			add(Grant{Text: rule, Nested: true, IsRule: true}, first, last)
		}
	}
	return traces
}

// isFlowSchemaRule reports whether it only sorts requests into queues.
func (g Grant) isFlowSchemaRule() bool {
	return slices.ContainsFunc(g.holders(), func(i int) bool { return strings.Contains(g.source.rows[i].content, "resourceRules") })
}

// DocumentLine returns the first line of the YAML document that it lies in.
func (g Grant) DocumentLine() int {
	first := g.first
	for first > 0 && !g.source.rows[first].isSeparator() {
		first--
	}
	return g.source.rows[first].line
}
