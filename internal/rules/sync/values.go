package sync

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// reading is a condition's line, and a value that it reads although none can have it.
type reading struct {
	declaration.Forbidden
	at object.Span
}

// unknownValues reports each value that decides access, in rbac.yaml or in a template, and that the schemas forbid.
func (c *checker) unknownValues() {
	own := module.Of(c.Declaration)
	if own == nil {
		return
	}
	schema := own.Schema(c.Files)
	var readings []reading
	read := func(condition string, at object.Span) {
		for _, forbidden := range schema.Forbids(condition) {
			readings = append(readings, reading{forbidden, at})
		}
	}
	pairs := filter(slices.Concat(c.Declared, c.Undeclared), func(p *compare.Pair) bool { return p.IsRBAC() })
	for _, inFile := range groupBy(pairs, func(p *compare.Pair) string { return p.File }) {
		f := c.Sources.File(inFile[0].File)
		for _, arm := range f.Arms {
			if len(f.Documents) == 0 || slices.ContainsFunc(f.Documents, func(d source.Document) bool { return decidesAccess(arm, d) }) {
				read(arm.Open.Text, arm.Open.Span)
			}
		}
	}
	for _, condition := range c.Declaration.Conditions() {
		read(condition.Text, condition.At.Span())
	}
	for _, same := range groupBy(readings, func(r reading) string { return r.Value }) {
		c.unknownValue(same, pairs)
	}
}

// decidesAccess reports whether an arm holds an RBAC object, or lies in a role or a binding.
func decidesAccess(arm *source.Arm, d source.Document) bool {
	id := object.ID{Kind: d.Kind}
	return id.IsRBAC() && (arm.Holds(d.KindLine) || (d.Kind != object.ServiceAccount && source.Covers(arm.Open.Start(), d.Span)))
}

func (c *checker) unknownValue(readings []reading, pairs []*compare.Pair) {
	first := readings[0]
	f := rules.Finding{Rule: UnknownValue, Key: first.Value, At: first.at, NoFix: "only the author knows which value was meant"}
	files := []string{c.Declaration.Path}
	for _, r := range readings {
		f.Related, files = append(f.Related, r.at), object.AppendNew(files, r.at.File)
	}
	nearest, advice := yamlfile.Nearest(first.Key, first.Known), "Correct its name, or add it to the schema."
	if nearest != "" {
		advice = "Did you mean " + object.Quote(nearest) + "? If not, add it to the schema."
	}
	f.Message = fmt.Sprintf("A condition on access reads %s, which the schemas under `openapi/` do not allow, so it is never set. %s", object.Quote(first.Value), advice)
	c.report("", f, func() object.Repair {
		if nearest == "" {
			return object.Repair{}
		}
		meant := strings.TrimSuffix(first.Value, first.Key) + nearest
		candidate, written := object.Candidate{Title: "Read " + object.Quote(meant) + " instead"}, regexp.MustCompile(regexp.QuoteMeta(first.Value)+`\b`)
		for _, file := range files {
			for i, text := range c.Sources.File(file).Lines {
				if now := written.ReplaceAllLiteralString(text, meant); now != text {
					candidate.Edits = append(candidate.Edits, source.Replace(c.Sources.File(file).Span(i+1, i+1), now+"\n"))
				}
			}
		}
		for _, p := range filter(pairs, func(p *compare.Pair) bool { return slices.Contains(files, p.File) }) {
			candidate.Changes = append(candidate.Changes, object.Scope{ID: p.ID})
		}
		return object.Repair{Proposal: true, Candidates: []object.Candidate{candidate}}
	})
}
