package bounded

import (
	"fmt"
	"io/fs"
	"slices"

	"github.com/rbacbot/rbacbot/internal/crd"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/bounds"
	"github.com/rbacbot/rbacbot/internal/declaration/held"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/coverage"
	"github.com/rbacbot/rbacbot/internal/rules/sync"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// coverage asks for a decision on each CRD that users are not granted. A grant that is not declared is left to `sync`.
func (c *checker) coverage() {
	d := c.Declaration
	for _, definition := range bounds.CRDs(c.Outcome) {
		resource := bounds.Resource(definition.Group, definition.Plural)
		if _, decided := d.File.Withheld[resource]; decided || c.Grants(definition.Group, definition.Plural) {
			continue
		}
		c.findings = append(c.findings, rules.Finding{
			Rule: coverage.Missing, Key: resource, At: definition.At.Span(), Related: []object.Span{d.Span(yamlfile.Path{bounds.Withheld})},
			Message: fmt.Sprintf("No role gives users access to %s, and %s does not say that this is meant. Grant it, or give the reason under `%s`.",
				object.Quote(resource), bounds.Name, bounds.Withheld),
			Repairs: func() []object.Repair {
				title := "List " + object.Quote(resource) + " under `" + bounds.Withheld + "`, with the reason left to write"
				return []object.Repair{{Candidates: []object.Candidate{{Title: title, Edits: d.Withhold(resource), Leaves: []string{coverage.TODO.ID}}}}}
			},
		})
	}
	for _, resource := range object.SortedKeys(d.File.Withheld) {
		if declaration.IsTODO(d.File.Withheld[resource]) {
			c.findings = append(c.findings, rules.Finding{
				Rule: coverage.TODO, Key: resource, At: d.Span(yamlfile.Path{bounds.Withheld, resource}), NoFix: "only the authors know why",
				Message: fmt.Sprintf("Users get no access to %s, and the reason is still `TODO`. Write it, or grant the resource.", object.Quote(resource)),
			})
		}
	}
}

// leaves names the finding that follows when users lose their last access to a CRD.
func (c *checker) leaves(rights []held.Right) []string {
	if slices.ContainsFunc(rights, func(r held.Right) bool { return c.Missing[r] != nil }) {
		return []string{coverage.Missing.ID}
	}
	return nil
}

// retired finds the decisions on CRDs that the change deletes. Any other resource may be withheld from users too.
func retired(pass *rules.Pass) (findings []rules.Finding) {
	if pass.Base == nil || pass.Head == nil {
		return nil
	}
	d := bounds.Of(pass.Head.Declaration)
	if d == nil || !d.Usable() || len(d.File.Withheld) == 0 || len(pass.Head.Renders) == 0 {
		return nil
	}
	kept := crd.Index(bounds.CRDs(&pass.Head.Outcome))
	for _, was := range bounds.CRDs(&pass.Base.Outcome) {
		resource := bounds.Resource(was.Group, was.Plural)
		if _, found := kept.Resource(was.Group, was.Plural); found || d.File.Withheld[resource] == "" {
			continue
		}
		findings = append(findings, rules.Finding{
			Rule: coverage.Retired, Key: resource, At: d.Span(yamlfile.Path{bounds.Withheld, resource}),
			Message: fmt.Sprintf("The CRD of %s is gone, and %s still lists it. Remove the entry.", object.Quote(resource), bounds.Name),
			Repairs: func() []object.Repair {
				title := "Remove " + object.Quote(resource) + " from " + bounds.Name
				return []object.Repair{{Follows: object.FollowTemplates, Candidates: []object.Candidate{{Title: title, Edits: d.Release(resource)}}}}
			},
		})
	}
	return rules.Enforced(pass.Head, findings)
}

// unknownValues finds the conditions on values that the chart's schema forbids. Templates and declaration may well agree on one.
func (c *checker) unknownValues() {
	text, err := fs.ReadFile(c.Files, c.Unit.File("values.schema.json"))
	if err != nil {
		return
	}
	schema, told := &declaration.Schema{}, map[string]bool{}
	schema.Add(text)
	for _, condition := range c.Declaration.Conditions() {
		for _, value := range schema.Forbids(condition.Text) {
			advice := "Correct its name here and in the template, or add it to the schema."
			if nearest := yamlfile.Nearest(value.Key, value.Known); nearest != "" {
				advice = "Did you mean " + object.Quote(nearest) + "? If not, add it to the schema."
			}
			if !told[value.Value] {
				told[value.Value], c.findings = true, append(c.findings, rules.Finding{
					Rule: sync.UnknownValue, Key: value.Value, At: condition.At.Span(), NoFix: "only the author knows which value was meant",
					Message: fmt.Sprintf("A condition on access reads %s, which `values.schema.json` does not allow, so it is never set. %s", object.Quote(value.Value), advice),
				})
			}
		}
	}
}
