package helm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm/gotmpl"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
)

// Template is a template that is rendered, and what its walk found.
type Template struct {
	*symbolic.Analysis
	Path      string // in the repository
	Condition string // set if it only evaluates that condition of the declaration
	Doubtful  bool   // it is rendered in case it holds RBAC
	OnlyPods  bool   // it is rendered for its workloads alone
	Wrapped   string // the text of the roles and bindings that it spells out inside other resources

	file   *gotmpl.File
	scope  *scope
	silent bool // it runs only for the values that it changes
}

// Enabled returns the formula under which the template's subchart is rendered.
func (t *Template) Enabled() *symbolic.Expr { return t.scope.enabled }

func (t *Template) isNotes() bool { return strings.HasSuffix(t.file.Name, "NOTES.txt") }

const mutators = "set unset merge mergeOverwrite mustMerge mustMergeOverwrite"

func isRBAC(kind string) bool {
	return object.ID{Kind: kind}.IsRBAC() || object.IsWrapper(kind) || object.MayGrantBesidesRBAC(kind)
}

func (c *Chart) wanted(kind string) bool {
	if s := c.options.Selection; s != nil {
		return slices.Contains(s.Kinds, kind)
	}
	return isRBAC(kind) || slices.Contains(c.options.Kinds, kind) || (c.options.Workloads && object.IsWorkload(kind))
}

// slice keeps the templates that can yield a wanted object, and those that change
// the values these read. Leaving out the rest saves their time, and the values that they require.
func (c *Chart) slice(candidates, conditions []*Template) {
	c.slicer = gotmpl.NewSlicer(c.set, c.wanted)
	rbacSlicer := c.slicer
	if c.options.Workloads || len(c.options.Kinds) > 0 {
		rbacSlicer = gotmpl.NewSlicer(c.set, isRBAC)
	}
	podSlicer := gotmpl.NewSlicer(c.set, object.IsWorkload)
	// A value that holds a whole object can start a document wherever it is printed.
	injects := holdsText(c.Defaults, "\n---", "rbac.authorization.k8s.io")
	helpersGrant := c.helpersGrant()
	var possible []*Template
	sure := map[*Template]bool{}
	for _, t := range candidates {
		yield := c.slicer.Yields(t.file.Body())
		if s := c.options.Selection; (s != nil && s.Text(t.file.Text)) || (s == nil && c.wrapsGrant(t, yield, helpersGrant)) {
			yield = gotmpl.Surely
		}
		t.Doubtful = rbacSlicer.Yields(t.file.Body()) != gotmpl.Surely
		t.OnlyPods = c.options.Workloads && t.Doubtful && podSlicer.Yields(t.file.Body()) == gotmpl.Surely
		sure[t] = c.options.Whole || injects || yield == gotmpl.Surely
		if !t.isNotes() && (sure[t] || yield == gotmpl.Perhaps) {
			possible = append(possible, t)
		}
	}
	c.analyse(slices.Concat(possible, conditions))
	for _, t := range candidates {
		if t.Analysis != nil && (sure[t] || t.Yields) {
			c.Templates = append(c.Templates, t)
		} else {
			c.dropped = append(c.dropped, t)
		}
	}
	c.Templates = append(c.Templates, conditions...)
	for _, t := range c.droppedThatCall(mutators) {
		if slices.ContainsFunc(c.Templates, t.affects) {
			t.silent = true
			c.Templates = append(c.Templates, t)
		}
	}
	slices.SortFunc(c.Templates, func(a, b *Template) int { return cmp.Compare(a.file.Name, b.file.Name) })
	c.noteUndefinedHelpers()
	c.regroup()
}

// affects reports whether t changes a value that other reads.
func (t *Template) affects(other *Template) bool {
	return slices.ContainsFunc(t.Writes, func(path []string) bool { return symbolic.Overlaps(other.Reads, path) })
}

// droppedThatCall returns, walked, the templates that are not rendered and that call one of the space-separated functions.
func (c *Chart) droppedThatCall(functions string) []*Template {
	calling := slices.DeleteFunc(slices.Clone(c.dropped), func(t *Template) bool { return t.silent || !c.slicer.Calls(t.file.Body(), functions) })
	c.analyse(calling)
	return calling
}

// stubsHelpers reports whether an undefined helper is taken for one of a missing dependency.
// A module is nothing without its library, so there it stays an error.
func (c *Chart) stubsHelpers() bool { return len(c.MissingDependencies) > 0 && !c.isModule() }

func (c *Chart) noteUndefinedHelpers() {
	noted := map[string]bool{}
	for _, t := range c.Templates {
		for _, helper := range t.Undefined {
			if c.stubsHelpers() && !t.silent && !t.OnlyPods && !noted[helper.Name] {
				noted[helper.Name] = true
				reason := "the helper " + object.Quote(helper.Name) + " is not in the repository, so a placeholder stood in for it"
				c.Gaps = append(c.Gaps, object.Gap{Origin: helper.At, Reason: reason, Subject: helper.Name, Weighed: true})
			}
		}
	}
}

// conditionTemplates makes a template of each condition, so that Helm evaluates it.
func (c *Chart) conditionTemplates() ([]*Template, error) {
	var templates []*Template
	for i, condition := range c.options.Conditions {
		f := c.session.file(gotmpl.Source{
			Name: c.root.name(fmt.Sprintf("templates/~when-%d", i)), Path: condition.At.File,
			// The blank lines put the action on the line that states the condition.
			Text: strings.Repeat("\n", max(0, condition.At.Line-1)) + "{{- if " + condition.Text + " }}true{{ else }}false{{ end }}",
		})
		if err := f.Parse(); err != nil {
			return nil, err
		}
		templates = append(templates, &Template{Path: f.Path, Condition: condition.Text, file: f, scope: c.root})
	}
	return templates, nil
}

// Guarded returns the templates that may call `fail` or `required`, those that are not rendered included.
func (c *Chart) Guarded() []*Template {
	return slices.Concat(c.Templates, c.droppedThatCall("fail required"))
}
