package sync_test

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/repair"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/sync"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// toyContent serves a format for a chart, whose file lists the verbs that one role has on pods.
type toyContent struct {
	repair.Entries // of which the test needs only Declare
}

func (toyContent) Grantee(*object.Object) (deckhouse.Lineage, string) { return "", "" }
func (toyContent) LabelLines(map[string]string) string                { return "" }
func (toyContent) NamespaceValue(namespace string) string             { return namespace }

func (toyContent) Declare(*compare.Pair, compare.Rendered, ruleset.Set) object.Repair {
	return object.Repair{Follows: object.FollowTemplates}
}

type toyFormat struct{ toyContent }

func (f toyFormat) Entries(*compare.Comparison) repair.Entries { return f.toyContent }

func (f toyFormat) Load(files fs.FS, _ unit.Unit) *declaration.Declaration {
	text, _ := fs.ReadFile(files, "verbs.txt")
	at := object.Span{File: "verbs.txt", Line: 1, EndLine: 1}
	rule := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: strings.Fields(string(text))}
	o := &declaration.Object{At: at, Grants: []declaration.Grant{{Rule: rule, At: at}}}
	o.ID, o.Rules = object.ID{Kind: object.ClusterRole, Name: "d8:m:app"}, []rbacv1.PolicyRule{rule}
	return &declaration.Declaration{Path: at.File, Exists: true, Content: f, Templates: []declaration.Template{{Path: forUs, Objects: []*declaration.Object{o}}}}
}

func TestAnotherFormatIsComparedAndRepaired(t *testing.T) {
	const template = role + "  - list\n"
	check := func(verbs string) []rules.Finding {
		objects, err := object.Decode(forUs, object.Documents(object.PlainLines(forUs, template))[0], "")
		if err != nil {
			t.Fatal(err)
		}
		files, chart := fstest.MapFS{"verbs.txt": {Data: []byte(verbs)}, forUs: {Data: []byte(template)}}, unit.Unit{Path: ".", Kind: unit.Chart}
		outcome := render.Outcome{Files: files, Unit: chart, Renders: []*object.Render{{Objects: objects}}}
		return sync.Checks[0].Side(&rules.Side{Outcome: outcome, Declaration: declaration.Format(toyFormat{}).Load(files, chart)})
	}
	if findings := check("get list"); len(findings) > 0 {
		t.Errorf("the two agree, but there is %v", findings)
	}
	findings := check("get")
	if len(findings) != 1 || findings[0].Rule != sync.ExtraPermission {
		t.Fatalf("want one extra permission, got %v", findings)
	}
	repairs := findings[0].Repairs()
	if text, err := tree.Apply([]byte(template), repairs[0].Candidates[0].Edits); err != nil || string(text) != role {
		t.Errorf("the template becomes %q, %v", text, err)
	}
	if repairs[1].Follows != object.FollowTemplates {
		t.Errorf("the second repair is not the format's: %v", repairs[1])
	}
}
