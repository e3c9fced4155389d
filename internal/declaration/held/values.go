package held

import (
	"encoding/json"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// reviseValues makes a revision in the list of a values file that the first rule to change is printed from.
func (e Roles) reviseValues(role *object.Object, revision ruleset.Revision) []object.Edit {
	wanted, _ := revision.Plan()
	for i, rule := range role.Rules {
		at := role.Field("rules").Item(i).Origin()
		if wanted[i].Equal(ruleset.Of(rule)) || at.File == role.Template {
			continue
		}
		text := e.Sources.File(at.File).Text
		list, rules := rulesAround(text, at.Line)
		if len(rules) == 0 {
			return nil
		}
		editor := yamledit.New(text)
		ruleset.Revision{Rules: rules, Remove: revision.Remove, Add: revision.Add, Like: revision.Like}.Apply(editor, list)
		edits, _ := editor.Edits(at.File) // what cannot be edited has none
		return edits
	}
	return nil
}

// rulesAround returns the list of rules that holds a line of a YAML text.
func rulesAround(text string, line int) (list yamlfile.Path, rules []rbacv1.PolicyRule) {
	file, problem := yamlfile.Parse([]byte(text))
	if problem != nil {
		return nil, nil
	}
	for at := range file.Texts() {
		depth := slices.Index(at, any("verbs"))
		if depth < 2 {
			continue
		}
		list = slices.Clone(at[:depth-1])
		if first, last := file.Lines(list); line < first || last < line {
			continue
		}
		var value any
		if file.Node(list).Decode(&value) == nil {
			if data, err := json.Marshal(value); err == nil && json.Unmarshal(data, &rules) == nil {
				return list, rules
			}
		}
		break
	}
	return nil, nil
}
