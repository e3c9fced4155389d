package coverage

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// afterDeciding are the rules that then ask for the templates, or for a reason that is still open.
var afterDeciding = []string{"sync/missing-file", "sync/missing-object", "sync/missing-permission", "sync/condition", TODO.ID}

func (e entry) todo() []rules.Finding {
	key, remedy := "noAccess", "grant the verbs that users need, or replace `TODO` with the reason why they get none"
	switch {
	case declaration.IsTODO(e.NoAccess):
	case declaration.IsTODO(e.Reason):
		key, remedy = "reason", "replace `TODO` with why the entry is needed"
	default:
		return nil
	}
	finding := rules.Finding{
		Rule: TODO, Key: e.Key() + " " + key, At: e.d.Span(e.path.To(key)), Related: []object.Span{e.d.Span(e.path)},
		Message: fmt.Sprintf("the %s of %s is still `TODO`; %s", object.Quote(key), e.name(), remedy),
		NoFix:   "it takes a person's decision",
	}
	if key == "noAccess" {
		finding.Message = "access to " + e.name() + " is not decided; " + remedy
		e.addDecisions(&finding)
	}
	return []rules.Finding{finding}
}

// ladder is where a resource of some scope can be granted.
type ladder struct {
	lineage        deckhouse.Lineage
	reader, writer string // levels
}

// ladder has no answer where reading may be no small thing, as for Secrets, `pods/exec` or `*`.
func (e entry) ladder() (ladder, bool) {
	switch scope := e.ScopeAmong(e.d.CRDs); {
	case scope == "" || !e.IsWhole() || e.isBuiltIn() || e.Grants():
		return ladder{}, false
	case scope == declaration.Namespaced:
		return ladder{deckhouse.NamespaceLineage, "viewer", "manager"}, true
	case len(e.d.Subsystems) > 0:
		return ladder{deckhouse.SystemLineage, "viewer", "manager"}, true
	}
	// No role collects the system capabilities of a module that is in no subsystem.
	return ladder{deckhouse.LegacyLineage, "User", "ClusterEditor"}, true
}

func grant(level string, verbs []string) string {
	return level + ": [" + strings.Join(verbs, ", ") + "]"
}

func (e entry) addDecisions(finding *rules.Finding) {
	denial := report.Option{Title: "Give users no access, and say why", Text: "noAccess: <why users need none>\n"}
	l, found := e.ladder()
	if !found {
		finding.Options = []report.Option{denial}
		return
	}
	fullUse := fmt.Sprintf("%s:\n  %s\n  %s\n", l.lineage, grant(l.reader, deckhouse.ReadVerbs), grant(l.writer, deckhouse.WriteVerbs))
	finding.Options = []report.Option{{Title: "Also let the level " + object.Quote(l.writer) + " change them", Text: fullUse}, denial}
	finding.Repairs = func() []object.Repair {
		edits := e.readOnlyEdits(l)
		if edits == nil {
			return nil
		}
		title := fmt.Sprintf("Let the %s level %s read %s", l.lineage, object.Quote(l.reader), object.Quote(e.Resource.Resource))
		return []object.Repair{{Proposal: true, Widens: true, Candidates: []object.Candidate{{Title: title, Edits: edits, Leaves: afterDeciding}}}}
	}
}

// readOnlyEdits replaces the lines of `noAccess`, or returns nil if that would change more.
func (e entry) readOnlyEdits(l ladder) []object.Edit {
	verbs := &yaml.Node{}
	if verbs.Encode(deckhouse.ReadVerbs) != nil {
		return nil
	}
	verbs.Style = yaml.FlowStyle

	// Setting the value and then renaming its key keeps the place and the comment, and is one edit.
	editor := yamledit.New(e.d.Text)
	editor.Set(e.path.To("noAccess"), map[string]*yaml.Node{l.reader: verbs})
	edits, err := editor.Edits(e.d.Path)
	if err != nil || len(edits) != 1 {
		return nil
	}
	edits[0].Text = decidedKey.ReplaceAllString(edits[0].Text, string(l.lineage)+"${1}")

	want := *e.d.File
	want.Resources = slices.Clone(want.Resources)
	decided := &want.Resources[e.path[1].(int)]
	decided.NoAccess = ""
	decided.SetVerbs(l.lineage, map[string][]string{l.reader: deckhouse.ReadVerbs})
	if !yields(e.d, edits, want) {
		return nil
	}
	return edits
}

// decidedKey matches a `noAccess` whose value is a mapping, unlike others on its line.
var decidedKey = regexp.MustCompile(`noAccess(["']?\s*:\s*[{#\n])`)
