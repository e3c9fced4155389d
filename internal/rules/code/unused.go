package code

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/gocode"
	"github.com/rbacbot/rbacbot/internal/needs"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// No call shows a use of these: admission and the authorizer ask for them.
var unseenVerbs = []string{"bind", "impersonate", "use", "approve", "sign", "attest"}

// noteUnused adds to the finding of a new risk that the program which gains it was not seen to use it.
func noteUnused(pass *rules.Pass, part *report.Report) {
	isRisk := func(f report.Finding) bool { return f.New && f.Severity != "" && !f.InBase }
	if pass.Diff == nil || pass.Head == nil || pass.Config.Levels[Missing.Family()] == report.Off || !slices.ContainsFunc(part.Findings, isRisk) {
		return
	}
	files, ok := pass.Head.Files.(*tree.Tree)
	if !ok || !needs.MayExist(files, pass.Head.Unit.Path) {
		return
	}
	code := needs.Read(gocode.NewReader(), files, pass.Config, pass.Announce)
	ties := code.Ties(needs.Rendered(pass.Head.Unit.Path, pass.Head.Renders), nil)
	for i, f := range part.Findings {
		if isRisk(f) {
			part.Findings[i].Message += unusedNote(code, ties, gainsOf(f, part.Changes))
		}
	}
}

// gainsOf returns the changes that a risk's finding is about.
func gainsOf(f report.Finding, changes []report.Change) []report.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c report.Change) bool {
		return c.Included != "" || c.Risk != f.Rule || (c.Origin != f.Start() && !slices.Contains(f.Related, c.Span()))
	})
}

// unusedNote is empty unless every holder is the account of a program that was read.
func unusedNote(code *needs.Code, ties []needs.Tie, gains []report.Change) string {
	var programs []*gocode.Program
	for _, gain := range gains {
		for _, holder := range gain.Subjects {
			found := false
			for _, t := range ties {
				if holder.Kind == object.ServiceAccount && slices.ContainsFunc(t.Accounts, func(a *needs.Account) bool { return a.Name == holder.Name }) {
					programs, found = object.AppendNew(programs, code.Resolved(t.Program)), true
				}
			}
			if !found {
				return ""
			}
		}
	}
	unused, unresolved := ruleset.Set{}, 0
	for _, gain := range gains {
		isUsed := func(p *gocode.Program) bool { return p.Unread != "" || len(needs.Uses(p, gain.Permission)) > 0 }
		if gain.Resource != "" && !slices.Contains(unseenVerbs, gain.Verb) && !slices.ContainsFunc(programs, isUsed) {
			unused.Insert(gain.Permission)
		}
	}
	var names []string
	for _, p := range programs {
		names, unresolved = append(names, p.Describe()), unresolved+len(p.Unresolved)
	}
	if len(unused) == 0 || len(programs) == 0 {
		return ""
	}
	note := " No use of " + ruleset.Describe(unused) + " was found in " + object.List(names)
	if unresolved > 0 {
		return note + ", though " + object.Count(unresolved, "call") + " could not be resolved and dependencies are not read."
	}
	return note + ", though dependencies are not read."
}
