package helm

import (
	"cmp"
	"slices"
	"strings"
	"text/template/parse"

	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm/gotmpl"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
)

// guess is a place at which a placeholder stood in for the helper of a missing dependency, and bears on access.
// One that both sides have alike cancels out. Any other keeps its template out of the comparison.
type guess struct {
	helper string
	at     object.Origin
	part   guessedPart

	whole object.Span // its object's `kind` line; for a condition, the lines that it decides
}

type guessedPart int

const (
	noPart      guessedPart = iota // a label, or something of an object that grants nothing
	aName                          // of an object, a namespace or a subject
	aRoleRef                       // the name of the role that is bound
	aBlock                         // rules, subjects or whole objects, beside those that are known
	aCondition                     // whether something is rendered
	theTemplate                    // a verb, a kind or the like, without which the output means nothing
)

// missingHelpers lists those that a template calls, the longest name first: one may start with another.
func (c *Chart) missingHelpers(t *Template) []string {
	if !c.stubsHelpers() {
		return nil
	}
	var names []string
	for _, call := range t.Undefined {
		names = append(names, call.Name)
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.Compact(names)
}

func helperIn(text string, helpers []string) (helper string, found bool) {
	i := slices.IndexFunc(helpers, func(name string) bool { return strings.Contains(text, gotmpl.StandIn(name)) })
	if i < 0 {
		return "", false
	}
	return helpers[i], true
}

// findGuesses looks for placeholders in a document. One that has a line to itself stands for a block, and becomes a comment.
func findGuesses(document []object.Line, helpers []string) (guesses []guess) {
	var kind object.Line
	if i := slices.IndexFunc(document, func(line object.Line) bool { return strings.HasPrefix(line.Text, "kind:") }); i >= 0 {
		kind = document[i]
	}
	for i, line := range document {
		helper, found := helperIn(line.Text, helpers)
		if !found {
			continue
		}
		standIn, keys := gotmpl.StandIn(helper), keysAround(document, i)
		isLabels := len(keys) > 0 && (keys[0] == "labels" || keys[0] == "annotations")
		if strings.TrimSpace(line.Text) == standIn || (isLabels && strings.HasSuffix(strings.TrimSpace(line.Text), ": "+standIn) && keyOf(line.Text) == keys[0]) {
			document[i].Text = strings.Replace(line.Text, standIn, "# "+standIn, 1)
		}
		isBlock := strings.Contains(document[i].Text, "# "+standIn)
		if part := partAt(keys, strings.Trim(strings.TrimPrefix(kind.Text, "kind:"), ` "'`), isBlock); part != noPart {
			guesses = append(guesses, guess{helper: helper, at: line.Origin, part: part, whole: kind.Span()})
		}
	}
	return guesses
}

func keyOf(line string) string {
	if key, _, found := strings.Cut(strings.TrimLeft(line, " -")+" ", ": "); found && !strings.HasPrefix(key, "#") {
		return strings.Trim(key, `"'`)
	}
	return ""
}

// keysAround returns the keys that lead to a line, the innermost first. It goes by indentation, since the text may not parse.
func keysAround(document []object.Line, i int) (keys []string) {
	for column := len(document[i].Text) + 1; i >= 0; i-- {
		text := document[i].Text
		if depth := len(text) - len(strings.TrimLeft(text, " -")); depth < column && depth < len(text) {
			if column = depth; keyOf(text) != "" {
				keys = append(keys, keyOf(text))
			}
		}
	}
	return keys
}

func partAt(keys []string, kind string, isBlock bool) guessedPart {
	within := func(names ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(names, key) })
	}
	isKnown := kind != "" && !strings.Contains(kind, gotmpl.Placeholder)
	switch {
	case within("serviceAccountName"):
		return aName
	case within("labels", "annotations", "apiVersion", "secrets", "imagePullSecrets"), isKnown && !isRBAC(kind) && len(keys) > 0:
		return noPart
	case isBlock:
		return aBlock
	case within("roleRef"):
		return aRoleRef
	case within("metadata", "subjects", "resourceNames"):
		return aName
	}
	return theTemplate
}

// helperBehind returns a missing helper on which a formula depends.
func helperBehind(formula *symbolic.Expr, helpers []string) (helper string) {
	formula.Visit(func(e *symbolic.Expr) bool {
		if name, isText := e.Value.(string); isText && slices.Contains(helpers, name) {
			helper = name
		}
		return helper == ""
	})
	return helper
}

// guessedConditions returns the conditions of a template that a missing helper decides.
func guessedConditions(t *Template, helpers []string) (guesses []guess) {
	for _, b := range t.Branches {
		if helper := helperBehind(b.Condition, helpers); helper != "" && b.Matters() && !b.Foreign {
			lines := b.File.Span(gotmpl.Arm{Branch: b.Node})
			lines.EndLine = max(lines.EndLine, b.File.Span(gotmpl.Arm{Branch: b.Node, Else: true}).EndLine)
			guesses = append(guesses, guess{helper: helper, at: b.At, part: aCondition, whole: lines})
		}
	}
	for _, d := range t.Decisions {
		if helper := helperBehind(d.Condition, helpers); helper != "" {
			guesses = append(guesses, guess{helper: helper, at: d.At, part: aName})
		}
	}
	return guesses
}

// guessedFault returns the guess that may have caused a fault of execution: real Helm has no such fault.
func guessedFault(t *Template, fault *gotmpl.Fault, helpers []string) []guess {
	helper, _ := helperIn(fault.Message, helpers)
	for _, guard := range t.Guards {
		if guard.Node == fault.Node {
			helper = cmp.Or(helper, helperBehind(guard.Refuses, helpers))
		}
	}
	if !fault.Refused && len(t.Evaluates[fault.Node]) == 0 { // no value of the chart is to blame
		helper = cmp.Or(helper, helpers[0])
	}
	if helper == "" {
		return nil
	}
	return []guess{{helper: helper, at: cmp.Or(fault.At, t.file.Origin(0)), part: theTemplate}}
}

func (c *Chart) changed(at object.Origin) bool {
	return c.session.Changed != nil && at.File != "" && c.session.Changed(c.files, at)
}

func (c *Chart) changedWithin(lines object.Span) bool {
	for line := lines.Line; line <= lines.EndLine; line++ {
		if c.changed(object.Origin{File: lines.File, Line: line}) {
			return true
		}
	}
	return false
}

// carriesChange reports whether changed lines rest on a guess. Roles are those of the render.
func (c *Chart) carriesChange(t *Template, g guess, roles func(name string) bool) bool {
	moved := c.changed(g.at) || slices.ContainsFunc(t.Undefined, func(call symbolic.UndefinedHelper) bool { return call.Name == g.helper && c.changed(call.At) })
	gates := c.ConditionsOf(g.at)
	gated := slices.ContainsFunc(slices.Concat(gates.Lines, gates.Defaults), c.changed)
	switch g.part {
	case aRoleRef:
		if !roles(gotmpl.StandIn(g.helper)) { // it may be any role of the cluster
			return moved || gated || c.changedWithin(t.lines())
		}
		fallthrough
	case aName: // an object that comes or goes as a whole does so under any name
		return moved && !c.changedWithin(g.whole)
	case aCondition:
		return moved || c.changedWithin(g.whole)
	case theTemplate:
		return moved || gated || c.changedWithin(t.lines())
	case aBlock, noPart:
	}
	return moved || gated
}

func (t *Template) lines() object.Span {
	return object.Span{File: t.Path, Line: 1, EndLine: t.file.Origin(parse.Pos(len(t.file.Text))).Line}
}

// notedGuess is a guess that some render met.
type notedGuess struct {
	guess
	template    *Template
	hidesChange bool
}

// weigh notes a template's guesses, and returns one that keeps it out of the comparison, if any does.
func (c *Chart) weigh(t *Template, outputs map[*Template]*output) (leftOut *guess) {
	hasRole := func(name string) bool {
		return slices.ContainsFunc(c.Templates, func(other *Template) bool {
			return slices.ContainsFunc(outputs[other].objects, func(o *object.Object) bool { return o.IsRole() && strings.Contains(o.Name, name) })
		})
	}
	for _, g := range outputs[t].guesses {
		noted := notedGuess{g, t, c.carriesChange(t, g, hasRole)}
		c.guesses = object.AppendNew(c.guesses, noted)
		if noted.hidesChange || g.part == theTemplate {
			leftOut = cmp.Or(leftOut, &g)
		}
	}
	return leftOut
}

func (g guess) reason() string {
	return "the helper " + object.Quote(g.helper) + " decides RBAC here, and is not in the repository"
}

// WithGuesses adds to gaps the placeholders that decided RBAC in the renders so far, in place
// of what else is said of them. The Input of each is the part of values that its helper is given.
func (c *Chart) WithGuesses(gaps []object.Gap, values map[string]any) []object.Gap {
	var added []object.Gap
	for _, g := range c.guesses {
		gap := object.Gap{Origin: g.at, Subject: g.helper, Helper: g.helper, Reason: g.reason() + ", so a placeholder stood in for it", Weighed: true}
		if g.hidesChange || g.part == theTemplate {
			gap.Reason = g.reason() + ", so " + object.Quote(g.template.Path) + " was not compared"
			gap.Changed, gap.HidesRBAC = g.hidesChange, g.hidesChange
		}
		if g.part == aBlock || g.part == theTemplate {
			input, _ := yaml.Marshal(g.given(values)) // values were read from YAML
			gap.Kind, gap.Input = object.UnseenSource, string(input)
		}
		switch i := slices.IndexFunc(added, func(known object.Gap) bool { return known.Subject == g.helper }); {
		case i < 0 || (added[i].HidesRBAC && gap.HidesRBAC && added[i].Reason != gap.Reason):
			added = append(added, gap)
		case !added[i].HidesRBAC && (gap.HidesRBAC || gap.Input != ""):
			added[i] = gap
		}
	}
	return slices.Concat(c.WithoutGuessed(gaps), added)
}

// WithoutGuessed drops the gaps that say less of a helper than WithGuesses does.
func (c *Chart) WithoutGuessed(gaps []object.Gap) []object.Gap {
	return slices.DeleteFunc(slices.Clone(gaps), func(gap object.Gap) bool {
		return slices.ContainsFunc(c.guesses, func(g notedGuess) bool {
			return (gap.Subject == g.helper && gap.Kind != object.MissingDependency) || (gap.Origin == g.at && gap.Helper != "")
		})
	})
}

// given returns the values that the calls of the helper name, or all if they name none.
func (g notedGuess) given(values map[string]any) map[string]any {
	var named object.Variant
	gotmpl.Inspect(g.template.file.Body().Root, func(call parse.Node) {
		if name, _ := gotmpl.Callee(call); name != g.helper {
			return
		}
		gotmpl.Inspect(call, func(node parse.Node) {
			if keys, isValue := strings.CutPrefix(strings.TrimPrefix(node.String(), "$"), ".Values."); isValue && (node.Type() == parse.NodeField || node.Type() == parse.NodeVariable) {
				path := slices.Concat(g.template.scope.path, strings.Split(keys, "."))
				value, _ := object.Lookup(values, path...)
				named = named.With(object.Setting{Path: path, Value: value})
			}
		})
	})
	if len(named.Settings) == 0 {
		return values
	}
	return named.Values()
}
