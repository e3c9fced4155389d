package argocd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/argopolicy"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

func resourcesOf(l *argopolicy.Line) []*argopolicy.Resource {
	return slices.DeleteFunc(slices.Clone(argopolicy.Resources), func(r *argopolicy.Resource) bool { return !argopolicy.Matches(l.Resource, r.Name) })
}

// nearest returns the valid word that a misspelled one stands for, unless two are as near.
func nearest(word string, valid []string) string {
	reversed := slices.Clone(valid)
	slices.Reverse(reversed)
	if first := yamlfile.Nearest(word, valid); first == yamlfile.Nearest(word, reversed) {
		return first
	}
	// Of those that are as near, take the only one that the word is the singular of.
	if slices.Contains(valid, word+"s") {
		return word + "s"
	}
	return ""
}

// unmatchedLine reports a `p` line that no request can match.
func (j *judge) unmatchedLine(l *argopolicy.Line) bool {
	if !l.IsRule() {
		return false
	}
	if j.Modes.Regex {
		matches := argopolicy.Expression(l.Resource).MatchString
		return !slices.ContainsFunc(argopolicy.Resources, func(r *argopolicy.Resource) bool { return matches(r.Name) }) && j.unknownResource(l)
	}
	resources := resourcesOf(l)
	if len(resources) == 0 {
		return j.unknownResource(l)
	}
	acted := slices.DeleteFunc(slices.Clone(resources), func(r *argopolicy.Resource) bool { return !r.HasAction(l.Action) })
	switch {
	case l.Resource == "certificates" && l.Action == "update": // as the built-in policy has it
		return false
	case len(acted) == 0:
		return j.unknownAction(l, resources)
	case !slices.ContainsFunc(acted, func(r *argopolicy.Resource) bool { return r.Fits(l.Object) }):
		return j.unmatchableObject(l, acted[0])
	}
	return j.tooEarly(l)
}

func (j *judge) unknownResource(l *argopolicy.Line) bool {
	var names []string
	for _, r := range argopolicy.Resources {
		names = append(names, r.Name)
	}
	return j.unknownWord(unknownResource, l, resourceField, "Argo CD has no resource "+quote(l.Resource), names)
}

func (j *judge) unknownAction(l *argopolicy.Line, resources []*argopolicy.Resource) bool {
	var actions []string
	for _, r := range resources {
		for _, action := range r.Actions {
			if strings.HasSuffix(action, "/") {
				action += "*"
			}
			if !slices.Contains(actions, action) && (action != "rollback" || j.Version.AtLeast(3, 6)) {
				actions = append(actions, action)
			}
		}
	}
	fault := quote(l.Resource) + " has no action " + quote(l.Action)
	if verb, _, fineGrained := strings.Cut(l.Action, "/"); fineGrained && slices.Contains(actions, verb+"/*") {
		fault += ", since a fine-grained one is `action/GROUP/KIND/NAME`, or `update` or `delete` and `/GROUP/KIND/NAMESPACE/NAME`"
	}
	return j.unknownWord(unknownAction, l, actionField, fault, actions)
}

func (j *judge) unknownWord(rule *rules.Rule, l *argopolicy.Line, field int, fault string, valid []string) bool {
	f := j.about(rule, l)
	f.Level, f.Message = gravity(l.Effect), doesNothing(l)+": "+fault+"."
	meant := nearest(l.Fields[field], valid)
	if len(valid) == 1 {
		meant = valid[0]
	}
	if meant != "" {
		f.Message += " Did you mean " + quote(meant) + "?"
		j.offerLine(&f, l, "Write "+quote(meant), consequences, with(l, field, meant))
	} else {
		f.Message += " Use one of " + object.QuoteAll(valid) + "."
	}
	if j.Version.IsBeyondCatalogue() {
		f.Level, f.Message = report.Note, f.Message+" "+j.Version.String()+" is newer than rbacbot's list, and may have it."
	}
	return j.add(f)
}

// tooEarly reports an action that only a later release asks for. A fine-grained deny has a rule of its own.
func (j *judge) tooEarly(l *argopolicy.Line) bool {
	var fault string
	switch fineGrained := strings.HasPrefix(l.Action, "update/") || strings.HasPrefix(l.Action, "delete/"); {
	case l.Action == "rollback" && j.Version.Known() && !j.Version.AtLeast(3, 6):
		fault = "checks a rollback as `sync`. The action `rollback` comes with 3.6"
	case fineGrained && l.Effect == argopolicy.Allow && !j.Modes.FineGrained:
		fault = "asks only for plain `update` and `delete`. Fine-grained actions come with 2.12"
	default:
		return false
	}
	f := j.about(unknownAction, l, argopolicy.Cause{At: j.Version.At})
	f.Level, f.Message = gravity(l.Effect), fmt.Sprintf("%s: %s %s.", doesNothing(l), j.Version, fault)
	return j.add(f)
}

func (j *judge) unmatchableObject(l *argopolicy.Line, r *argopolicy.Resource) bool {
	var shape, meant string
	switch r.Shape {
	case argopolicy.InProject:
		if shape = "`PROJECT/NAME`"; !strings.Contains(strings.TrimSuffix(l.Object, "/"), "/") && l.Object != "" {
			meant = strings.TrimSuffix(l.Object, "/") + "/*"
		}
	case argopolicy.Named:
		shape = "a name with no slash"
		meant, _, _ = strings.Cut(l.Object, "/")
	case argopolicy.Address:
		if shape = "a URL or `PROJECT/URL`, never a name"; l.Object == "in-cluster" {
			meant = "https://kubernetes.default.svc"
		}
	case argopolicy.Empty:
		shape, meant = "always empty", "*"
	}
	f := j.about(unmatchableObject, l)
	f.Level = gravity(l.Effect)
	f.Message = fmt.Sprintf("%s: the object of %s is %s, which %s cannot match.", doesNothing(l), quote(r.Name), shape, quote(l.Object))
	if meant != "" {
		j.offerLine(&f, l, "Write "+quote(meant), consequences, with(l, objectField, meant))
	}
	return j.add(f)
}
