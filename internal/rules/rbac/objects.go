package rbacrules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// fault is something wrong with one field of an object.
type fault struct {
	rule   *rules.Rule
	path   yamlfile.Path
	values []string // the wrong texts, of which path leads to the first; none if something is missing
	meant  []string // if set, what each value stands for, which stays when its spelling is mended
	on     []string // if set, what the one value is wrong for, which tells it from the same slip in another rule
	level  report.Level
	what   string // follows the object's name in the message
	advice string // follows the variant; whole sentences

	fix   *replacement
	move  *move
	noFix string
}

type checker struct {
	side     *rules.Side
	cache    *rbac.Cache
	sources  sources
	reported map[site]bool
	keys     map[string]int
	findings []rules.Finding
	typos    map[object.Origin][]typo

	known        *catalogue
	scopes       func() *rbac.Policy // knows the scope of the unit's own resources
	clusterRules func() map[object.Origin]bool
}

// site is equal for a fault that the same line has under other values or in another object.
type site struct {
	rule *rules.Rule
	object.Origin
	field, values string
}

// typo is a wrong word in a rule whose correction is known. Those of a line are one comment, with one fix.
type typo struct {
	role    *object.Object
	fix     *replacement
	finding int
}

func newChecker(side *rules.Side) *checker {
	c := &checker{side: side, cache: cmp.Or(side.Cache, rbac.NewCache()), sources: newSources(side.Files), reported: map[site]bool{}, keys: map[string]int{}, typos: map[object.Origin][]typo{}}
	c.known = newCatalogue(side)
	c.scopes = sync.OnceValue(func() *rbac.Policy { return rbac.NewPolicy(side.Renders[0].Objects) })
	c.clusterRules = sync.OnceValue(func() map[object.Origin]bool { return clusterRuleLines(side.Renders) })
	return c
}

func checkObjects(side *rules.Side) []rules.Finding {
	c, faults := newChecker(side), map[*object.Object][]fault{}
	for _, render := range side.Renders {
		for _, o := range render.Objects {
			if _, checked := faults[o]; !checked && o.IsRBAC() {
				faults[o] = c.faultsOf(o)
			}
			for _, f := range slices.Concat(faults[o], c.strandedSubjects(o, render)) {
				c.report(o, f, render.Variant)
			}
		}
	}
	for _, line := range c.typos {
		for _, t := range line {
			if len(c.habit(t)) > 0 {
				c.findings[t.finding].Decision = "habit " + t.role.String()
			}
		}
	}
	return c.findings
}

func (c *checker) faultsOf(o *object.Object) []fault {
	var faults []fault
	found := c.cache.Faults(o)
	for _, refusal := range found.Refusals {
		faults = append(faults, refused(refusal))
	}
	for _, field := range found.Dropped {
		faults = append(faults, dropped(o, field))
	}
	if o.IsRole() && o.Malformed == "" {
		for i := range o.Rules {
			faults = append(faults, c.ruleFaults(o, i)...)
		}
		faults = append(faults, c.aggregatedRules(o)...)
	}
	return faults
}

func refused(r rbac.Refusal) fault {
	f := fault{rule: Invalid, path: r.Path, what: "is refused by the API server", advice: strings.ToUpper(r.Reason[:1]) + r.Reason[1:] + "."}
	if r.Value != "" {
		f.values = []string{r.Value}
	}
	if r.Instead != nil {
		f.fix = &replacement{path: r.Path, text: *r.Instead}
	}
	return f
}

func dropped(o *object.Object, field rbac.DroppedField) fault {
	f := fault{
		rule: UnknownField, path: field.Path, values: []string{field.Key},
		what: "has the unknown key " + object.Quote(field.Key), advice: "The API server drops it. Remove it, or check its indentation.",
	}
	if field.Nearest == "" || (field.Nearest != "resourceNames" && place(o, field.Path[:len(field.Path)-1]).Field(field.Nearest).Node != nil) {
		return f
	}
	f.advice = "The API server drops it. Write " + object.Quote(field.Nearest) + "."
	if field.Nearest == "resourceNames" && len(field.Path) == 3 && place(o, field.Path[:2]).Field("resourceNames").Node == nil {
		f.advice = "The API server drops it, so the rule grants every name. Write `resourceNames`."
	}
	f.fix = &replacement{path: field.Path, text: field.Nearest, key: field.Key, widens: field.Nearest == "rules" || field.Nearest == "subjects" || field.Nearest == "aggregationRule"}
	return f
}

func (c *checker) report(o *object.Object, f fault, variant object.Variant) {
	at := place(o, f.path)
	field := fieldName(f.path)
	where := site{f.rule, at.Origin(), field, strings.Join(f.values, " ")}
	isWritten := c.sources.isWritten(o, f)
	if !isWritten {
		where.values = "" // a computed value differs by variant, and the fault does not
	}
	if c.reported[where] || (!isWritten && c.isMadeUp(f, variant)) || isForOldCluster(f, variant) {
		return
	}
	c.reported[where] = true
	finding := rules.Finding{
		Rule: f.rule, Level: f.level, At: at.Origin().Span(), Witness: variant, NoFix: f.noFix,
		Message: fmt.Sprintf("%s %s%s. %s", o.Describe(), f.what, variant.After(", "), f.advice),
	}
	var names []string
	finding.Repairs = func() []object.Repair { return c.repairs(o, f, c.lastOf(f.rule, names)) }
	if f.fix != nil && f.fix.key == "" && f.path[0] == "rules" {
		line := place(o, f.fix.path).Origin()
		if c.typos[line] = append(c.typos[line], typo{o, f.fix, len(c.findings)}); len(c.typos[line]) > 1 {
			finding.Decision = "line " + line.String()
			c.findings[c.typos[line][0].finding].Decision = finding.Decision
		}
	}
	for i, value := range f.values {
		if f.meant != nil {
			value = f.meant[i]
		}
		names = append(names, o.String()+" "+field+" "+value)
		finding.Faults = append(finding.Faults, c.unique(f.rule, names[i]))
	}
	if len(finding.Faults) > 0 {
		finding.Key = finding.Faults[0]
	} else {
		names = []string{o.String() + " " + field}
		finding.Key = c.unique(f.rule, names[0])
	}
	if isWritten && len(f.on) > 0 {
		name := names[0]
		names, finding.Faults = nil, nil
		for i, target := range f.on {
			names = append(names, name+" on "+target)
			finding.Faults = append(finding.Faults, c.unique(f.rule, names[i]))
		}
	}
	c.findings = append(c.findings, finding)
}

// unique numbers a key that an object has more than once.
func (c *checker) unique(rule *rules.Rule, key string) string {
	c.keys[rule.ID+key]++
	return c.lastOf(rule, []string{key})[0]
}

// lastOf gives keys the highest number so far. That is the one which goes when any of their faults is mended.
func (c *checker) lastOf(rule *rules.Rule, keys []string) []string {
	last := slices.Clone(keys)
	for i, key := range keys {
		if n := c.keys[rule.ID+key]; n > 1 {
			last[i] = fmt.Sprint(key, " #", n)
		}
	}
	return last
}

// isMadeUp reports whether a value that the template computed may be wrong only because of values that we chose.
// A module's defaults are such values too, as they are made from its schemas.
func (c *checker) isMadeUp(f fault, variant object.Variant) bool {
	derived := variant.Name == "" && (variant.Size() > 0 || c.side.Unit.IsModule())
	return derived || slices.ContainsFunc(f.values, rbac.HasPlaceholder)
}

// isForOldCluster reports whether the chart chose an API version to suit a cluster that we made up.
func isForOldCluster(f fault, variant object.Variant) bool {
	return fieldName(f.path) == "apiVersion" && (variant.KubeVersion != "" || len(variant.APIVersions)+len(variant.Forced) > 0)
}

// fieldName returns the keys of a path, without the positions that shift when a list is edited.
func fieldName(path yamlfile.Path) string {
	var keys []string
	for _, step := range path {
		if key, isKey := step.(string); isKey {
			keys = append(keys, key)
		}
	}
	return strings.Join(keys, ".")
}

func place(o *object.Object, path yamlfile.Path) object.Node {
	at := o.Root()
	for _, step := range path {
		switch step := step.(type) {
		case string:
			at = at.Field(step)
		case int:
			at = at.Item(step)
		}
	}
	return at
}
