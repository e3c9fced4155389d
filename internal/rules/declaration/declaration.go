// Package declarationrules reports what is wrong with a module's rbac.yaml itself.
package declarationrules

import (
	"path"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// The rules.
var (
	Overlay = &rules.Rule{
		ID: "declaration/overlay", Level: report.Error,
		Summary: "`rbac.yaml` lies in an edition overlay",
		Doc: "A module has one declaration for all its editions, in its base folder. One in an overlay is never compared with the templates. " +
			"Move its entries to the base folder's `rbac.yaml`.",
	}
	OldShape = &rules.Rule{
		ID: "declaration/old-shape", Level: report.Error,
		Summary: "`rbac.yaml` is empty, or in the shape that came before declarations",
		Doc: "Older modules have an `rbac.yaml` with keys such as `crds` and no `apiVersion`. Nothing reads it, so it describes access that nobody checks. " +
			"Delete it, and write a declaration from what the templates render.",
	}
	Parse = &rules.Rule{
		ID: "declaration/parse", Level: report.Error,
		Summary: "`rbac.yaml` or `rbac-bounds.yaml` does not parse",
		Doc: "The file is not one YAML document, or has an unknown key, a repeated key or a value of the wrong shape. Reading is strict, lest a typo drop a right. " +
			"Neither `sync` nor `coverage` runs until the named line is corrected.",
	}
	ModuleYAML = &rules.Rule{
		ID: "declaration/module-yaml", Level: report.Error,
		Summary: "`module.yaml` does not give the module's name, namespace and subsystems",
		Doc: "The names and labels of the declared objects derive from `module.yaml`, so `sync` compares nothing while that file does not parse " +
			"or lacks the name or the namespace. Correct `module.yaml`.",
	}
	Invalid = &rules.Rule{
		ID: "declaration/invalid", Level: report.Error,
		Summary: "an entry of a declaration breaks a constraint of the format",
		Doc: "An invalid declaration stands for no objects, so `sync` compares nothing until every such finding is corrected. `coverage` still runs. " +
			"A `TODO` in `scope` or `when`, a missing `scope` and a faulty exception are reported too, and suspend only themselves.",
	}
	Warning = &rules.Rule{
		ID: "declaration/warning", Level: report.Warning,
		Summary: "`rbac.yaml` is valid, but says something that the platform ignores or refuses",
		Doc: "There are three cases: the withdrawn key `subsystems`; the legacy level `SuperAdmin`, which no platform role collects; and a `system` grant " +
			"with which a user could act as the module's ServiceAccounts. The templates are still compared.",
	}
	Deleted = &rules.Rule{
		ID: "declaration/deleted", Level: report.Error,
		Summary: "the change deletes a working declaration and keeps what it is for",
		Doc: "Without its declaration a module gets no `sync` or `coverage` check, so this is an error even while those are warnings. " +
			"Restore the file, or first list this rule and the file under `ignore` in `.rbacbot.yaml`, with the reason.",
	}
)

// Checks are the checks of the family.
var Checks = []rules.Check{
	{Rules: []*rules.Rule{Overlay, OldShape, Parse, ModuleYAML, Invalid, Warning}, Side: breaking},
	{Rules: []*rules.Rule{Deleted}, Change: deleted},
}

var ruleOf = map[declaration.ProblemKind]*rules.Rule{
	declaration.InOverlay:     Overlay,
	declaration.OldShape:      OldShape,
	declaration.Unparsable:    Parse,
	declaration.BadModuleYAML: ModuleYAML,
	declaration.Invalid:       Invalid,
	declaration.Open:          Invalid,
	declaration.Warning:       Warning,
}

func problems(side *rules.Side) []rules.Finding {
	if side.Declaration == nil {
		return nil
	}
	var findings []rules.Finding
	for _, p := range side.Declaration.Problems {
		if p.Kind == declaration.Open && side.IsRetired(p.At.Start()) {
			continue
		}
		findings = append(findings, rules.Finding{
			Rule: ruleOf[p.Kind], Key: p.Key, Message: p.Message, At: p.At, NoFix: "only the author knows what was meant",
		})
	}
	return findings
}

func deleted(pass *rules.Pass) []rules.Finding {
	if pass.Base == nil || pass.Head == nil || pass.Base.Declaration == nil || !pass.Base.Declaration.Usable() {
		return nil
	}
	const effect = ", which switches off the `sync` and `coverage` checks of the module; "
	message := "`rbac.yaml` is deleted" + effect + "restore the file"
	name := path.Base(pass.Base.Declaration.Path)
	if head := pass.Head.Declaration; head == nil && pass.Base.Declaration.Access != nil {
		message = object.Quote(name) + " is deleted, so nothing bounds what is granted here any more; restore the file"
	} else if head == nil {
		message = "the folder is no longer a module, so nothing reads its `rbac.yaml`" + effect + "restore `module.yaml` and `rbac.yaml`"
	} else if head.Exists {
		return nil
	}
	return []rules.Finding{{
		Rule: Deleted, Key: name, Decision: name, Message: message, InBase: true,
		At: object.Origin{File: pass.Base.Declaration.Path, Line: 1}.Span(), NoFix: "the base has the file to restore",
	}}
}

// breaking returns the problems. Making a working rbac.yaml unusable switches its checks off, so that is an error even while they are warnings.
func breaking(side *rules.Side) []rules.Finding {
	findings := problems(side)
	for i, f := range findings {
		findings[i].Breaking = side.WasUsable && f.Rule != Warning
	}
	return findings
}
