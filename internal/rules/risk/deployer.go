package risk

import (
	"encoding/json"
	"fmt"
	"path"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

var unconfinedDeployer = &risk{
	id: "unconfined-deployer", summary: "Flux's own access, as a Kustomization or a HelmRelease loses its `serviceAccountName`",
	can:    "Flux then applies that source with its own account, which as a rule is `cluster-admin`",
	remedy: "Name the account again, and grant it what it lacks.",
	detail: "It is high, since a controller that runs with `--default-service-account` falls back to that account.",
}

// droppedAccounts finds the Flux resources that no longer name the account to deploy as.
func droppedAccounts(pass *rules.RepositoryPass) (findings []rules.Finding) {
	if pass.Graphs == nil || pass.Side != object.Head {
		return nil
	}
	accountOf := func(root *object.Object) (name string) {
		_ = json.Unmarshal(settingsOf(root)["serviceAccountName"], &name) // if it is absent, it stays empty
		return name
	}
	for _, both := range pass.Graphs.Pairs() {
		if both.Base == nil || both.Head == nil || accountOf(both.Base.Root) == "" || accountOf(both.Head.Root) != "" {
			continue
		}
		at, inBase := both.Base.Root.Field("spec", "serviceAccountName").Origin(), true
		if !pass.Graphs.Diff.Changed(at, true) {
			at, inBase = both.Head.Root.Field("spec").Origin(), false
		}
		if !pass.Graphs.Selects(at.File) {
			continue
		}
		account := object.ID{Kind: object.ServiceAccount, Namespace: both.Base.Root.Namespace, Name: accountOf(both.Base.Root)}
		findings = append(findings, rules.Finding{
			Rule: ruleOf[unconfinedDeployer], Key: both.Head.Key, Severity: report.High, At: at.Span(), InBase: inBase, Unit: path.Dir(at.File),
			Message: fmt.Sprintf("%s no longer deploys as %s. Unless the controller has `--default-service-account`, %s. %s",
				both.Head.Describe(), account.Describe(), unconfinedDeployer.can, unconfinedDeployer.remedy),
		})
	}
	return findings
}
