// Package coverage asks for a decision in rbac.yaml on each of a module's CRDs.
package coverage

import (
	"fmt"
	"slices"

	"github.com/agnivade/levenshtein"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// The rules.
var (
	Missing = &rules.Rule{
		ID: "coverage/missing", Level: report.Error,
		Summary: "a CRD of the module or chart has no entry in its declaration",
		Doc: "Users get no access to a new resource until someone grants it, and that is easily forgotten. Give each CRD under `crds/` an entry in " +
			"`resources` that grants verbs or says why there is `noAccess`. A wildcard or a subresource does not count. The fix declares what the roles grant, or else adds an entry marked `TODO`.",
	}
	TODO = &rules.Rule{
		ID: module.TODORule, Level: report.Error,
		Summary: "an entry's `noAccess` or `reason` is still `TODO`",
		Doc: "The entry holds the place of a decision that a person must make. Grant the verbs that users need, or write the reason. " +
			"A review proposes read-only access for the lowest level; that is never applied unasked.",
	}
	Misspelled = &rules.Rule{
		ID: "coverage/misspelled", Level: report.Warning,
		Summary: "an entry's resource is no CRD of the module, but nearly the name of one",
		Doc:     "Kubernetes accepts a rule for a resource that does not exist, so a typo grants nothing and fails nowhere. Correct the name.",
	}
	StaleDenial = &rules.Rule{
		ID: "coverage/stale-denial", Level: report.Warning,
		Summary: "a `noAccess` entry is for a group of which the module ships no CRD",
		Doc:     "The CRD has probably been deleted. Remove the entry, or give it a `scope` to say that the resource comes from elsewhere.",
	}
	Retired = &rules.Rule{
		ID: "coverage/retired", Level: report.Error,
		Summary: "a change deletes a CRD, and leaves its entry in the declaration",
		Doc:     "Remove the entry. If another module now ships the CRD, give the entry a `scope`.",
	}
	UnreadableCRD = &rules.Rule{
		ID: "coverage/unreadable-crd", Level: report.Error,
		Summary: "a document under `crds/` is not valid YAML",
		Doc:     "It may be a CRD that has no entry. The other documents are still checked. Files under `crds/` are plain YAML, not templates.",
	}
)

// Checks are the checks of the family.
var Checks = []rules.Check{
	{Rules: []*rules.Rule{Missing, TODO, Misspelled, StaleDenial, UnreadableCRD}, Side: check},
	{Rules: []*rules.Rule{Retired}, Change: retired},
	{Annotate: addResources},
}

// check does not need a valid declaration, so that other errors hide no undecided CRD.
func check(side *rules.Side) []rules.Finding {
	d := module.Of(side.Declaration)
	if d == nil || d.File == nil || d.File.APIVersion != module.APIVersion {
		return nil
	}
	findings := unreadable(d.CRDs)
	covered := map[string]bool{}
	for i, r := range d.File.Resources {
		// A repeated or nameless entry is reported as invalid.
		if !covered[r.Key()] && r.Resource != "" && !side.IsRetired(d.Span(resourcesPath.To(i)).Start()) && !side.Exclusions.HasName("coverage", r.Key()) {
			e := entry{Resource: r, d: d, path: yamlfile.Path{"resources", i}}
			findings = slices.Concat(findings, e.todo(), e.unknown())
		}
		covered[r.Key()] = true
	}
	for _, crd := range d.CRDs.List {
		if !covered[crd.Key()] && !side.Exclusions.HasName("coverage", crd.Key()) {
			findings = append(findings, missing(side, crd))
		}
	}
	return rules.Enforced(side, findings)
}

func unreadable(crds declaration.CRDs) []rules.Finding {
	var findings []rules.Finding
	inFile := map[string]int{}
	for _, u := range crds.Unreadable {
		inFile[u.At.File]++
		findings = append(findings, rules.Finding{
			Rule: UnreadableCRD, Key: fmt.Sprint(u.At.File, " ", inFile[u.At.File]), At: u.At.Span(),
			Message: "a CRD here cannot be checked against `rbac.yaml`: " + u.Reason,
			NoFix:   "only the author knows what was meant",
		})
	}
	return findings
}

// entry is an item of `resources`.
type entry struct {
	module.Resource
	d    *module.Declaration
	path yamlfile.Path
}

func (e entry) name() string { return describe(e.Group, e.Resource.Resource) }

func describe(group, resource string) string {
	if group == "" {
		return object.Quote(resource)
	}
	return object.Quote(resource) + " of " + object.Quote(group)
}

func (e entry) isBuiltIn() bool { return declaration.BuiltInScope(e.Group, e.Resource.Resource) != "" }

// maxTypos keeps other modules' resources in a shared group from being taken for typos.
const maxTypos = 2

// unknown judges an entry whose resource is not known to exist.
func (e entry) unknown() []rules.Finding {
	resource, plurals := e.Resource.Resource, e.d.CRDs.Plurals(e.Group)
	if !e.IsWhole() || e.isBuiltIn() || slices.Contains(plurals, resource) {
		return nil
	}
	if len(plurals) == 0 && e.NoAccess != "" && e.Scope == "" {
		return []rules.Finding{{
			Rule: StaleDenial, Key: e.Key(), At: e.d.Span(e.path), NoFix: "only the author knows whether the resource still exists",
			Message: e.name() + " has `noAccess`, but the module ships no CRD of that group; remove the entry, or add its `scope` if the resource comes from elsewhere",
		}}
	}
	nearest, best := "", maxTypos+1
	for _, plural := range plurals {
		if distance := levenshtein.ComputeDistance(resource, plural); distance < best {
			nearest, best = plural, distance
		}
	}
	if nearest == "" {
		return nil
	}
	crd, _ := e.d.CRDs.Find(e.Group, nearest)
	return []rules.Finding{{
		Rule: Misspelled, Key: e.Key(), At: e.d.Span(e.path.To("resource")), Related: []object.Span{crd.At},
		Message: fmt.Sprintf("%s is no CRD of the module; did you mean %s?", e.name(), object.Quote(nearest)),
		NoFix:   "the name may be that of another module's resource",
	}}
}

func addResources(pass *rules.Pass, part *report.Report) {
	if pass.AccessTable {
		part.Units[0].Resources = Resources(pass.Head)
	}
}
