// Package sarif writes a report for code scanning.
package sarif

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/view"
)

// GitHub's limits on an upload.
const (
	maxResults     = 5000 // it keeps no more, and refuses a run with five times as many
	maxLocations   = 1000
	maxDescription = 1024
)

// Rule is what SARIF says of a rule.
type Rule struct {
	ID      string
	Level   report.Level
	Summary string
	Doc     string
}

// Write writes every finding as a result of SARIF 2.1.0, and what was not seen as notifications.
func Write(r *report.Report, w io.Writer, rules []Rule) error {
	findings := slices.Clone(r.Findings)
	invocation := invocationOf(r)
	if len(findings) > maxResults {
		slices.SortStableFunc(findings, func(a, b report.Finding) int {
			return cmp.Or(strings.Compare(baselineState(r, a), baselineState(r, b)), report.GraverFirst(a, b))
		})
		text := fmt.Sprintf("Only the %d most important of %d findings are listed. The JSON report has them all.", maxResults, len(findings))
		invocation.Notifications = append(invocation.Notifications, sarifNotification{report.Warning, sarifText{text}, []sarifLocation{}})
		findings = findings[:maxResults]
	}
	driver := sarifDriver{Name: "rbacbot", Rules: []sarifRule{}}
	for _, rule := range rules {
		summary := view.Capitalised(view.Sentence(rule.Summary))
		doc := cmp.Or(rule.Doc, summary)
		driver.Rules = append(driver.Rules, sarifRule{
			ID: rule.ID, Short: sarifText{summary}, Full: sarifText{view.Clip(doc, maxDescription-1)}, Help: sarifText{doc},
			Configuration: sarifLevel{inSARIF(rule.Level)},
		})
	}
	run := sarifRun{Tool: sarifTool{driver}, Invocations: []sarifInvocation{invocation}, Results: []sarifResult{}}
	for _, f := range findings {
		run.Results = append(run.Results, resultOf(r, f))
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

func inSARIF(l report.Level) report.Level {
	if l == report.Off || l == "" {
		return "none"
	}
	return l
}

func baselineState(r *report.Report, f report.Finding) string {
	switch {
	case r.Base == "":
		return ""
	case f.New:
		return "new"
	}
	return "unchanged"
}

func invocationOf(r *report.Report) sarifInvocation {
	invocation := sarifInvocation{Successful: true}
	notify := func(level report.Level, message string, at view.Location) {
		invocation.Notifications = append(invocation.Notifications,
			sarifNotification{level, sarifMessage(message), []sarifLocation{locate(at.Span())}})
	}
	for _, u := range r.Units {
		if u.Status == report.Failed {
			invocation.Successful = false
			notify(report.Error, view.UnitSummary(r, u), view.GapAt(u, report.Gap{}))
		}
		for _, gap := range u.Gaps {
			notify(report.Warning, "Not seen: "+view.Sentence(gap.Reason), view.GapAt(u, gap))
		}
	}
	return invocation
}

func resultOf(r *report.Report, f report.Finding) sarifResult {
	message, span := view.Capitalised(view.Sentence(f.Message)), f.Span
	span.File = view.FindingAt(f).File
	if f.InBase { // SARIF has only head's lines
		message += " It was at " + object.Quote(f.Start().String()) + " in the base."
		if span = (object.Span{File: span.File}); len(f.Related) > 0 {
			span = f.Related[0]
		}
	}
	if flags := view.Flags(f.Witness); flags != "" {
		message += " To see it, render with " + object.Quote(flags) + "."
	}
	result := sarifResult{
		RuleID: f.Rule, Level: inSARIF(f.Level), Message: sarifMessage(message), Locations: []sarifLocation{locate(span)},
		Fingerprints: map[string]string{"rbacbot/v1": f.Fingerprint}, BaselineState: baselineState(r, f),
	}
	for i, related := range f.Related[:min(len(f.Related), maxLocations-1)] {
		result.Related = append(result.Related, sarifLocation{ID: i + 1, Physical: locate(related).Physical})
	}
	for _, fix := range f.Fixes {
		if len(fix.Edits) > 0 {
			result.Fixes = append(result.Fixes, sarifFix{sarifMessage(fix.Label()), sarifChanges(fix.Edits)})
		}
	}
	return result
}

// sarifChanges replaces whole lines: a region ends before the first column of the line after it.
func sarifChanges(edits []object.Edit) []sarifChange {
	var changes []sarifChange
	for _, inFile := range object.GroupBy(edits, func(e object.Edit) string { return e.File }) {
		change := sarifChange{Artifact: sarifArtifact{view.EscapePath(inFile[0].File)}}
		for _, e := range inFile {
			change.Replacements = append(change.Replacements, sarifReplacement{sarifRegion{e.Line, 1, e.EndLine + 1, 1}, sarifText{e.Text}})
		}
		changes = append(changes, change)
	}
	return changes
}

// locate puts what has no line on the first, since GitHub needs one.
func locate(span object.Span) sarifLocation {
	first := max(span.Line, 1)
	region := sarifRegion{StartLine: first, EndLine: max(first, span.EndLine)}
	return sarifLocation{Physical: sarifPhysical{sarifArtifact{view.EscapePath(span.File)}, region}}
}

// In SARIF's plain text, brackets make a link and braces a placeholder.
var sarifEscaper = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func sarifMessage(message string) sarifText {
	return sarifText{sarifEscaper.Replace(object.Printable(view.Clip(message, 2*view.MaxProse)))}
}
