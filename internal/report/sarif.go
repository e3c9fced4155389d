package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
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
	Level   Level
	Summary string
	Doc     string
}

// WriteSARIF writes every finding as a result of SARIF 2.1.0, and what was not seen as notifications.
func (r *Report) WriteSARIF(w io.Writer, rules []Rule) error {
	findings := slices.Clone(r.Findings)
	invocation := r.sarifInvocation()
	if len(findings) > maxResults {
		slices.SortStableFunc(findings, func(a, b Finding) int {
			return cmp.Or(strings.Compare(r.baselineState(a), r.baselineState(b)), graverFirst(a, b))
		})
		text := fmt.Sprintf("Only the %d most important of %d findings are listed. The JSON report has them all.", maxResults, len(findings))
		invocation.Notifications = append(invocation.Notifications, sarifNotification{Warning, sarifText{text}, []sarifLocation{}})
		findings = findings[:maxResults]
	}
	driver := sarifDriver{Name: "rbacbot", Rules: []sarifRule{}}
	for _, rule := range rules {
		summary := capitalised(sentence(rule.Summary))
		doc := cmp.Or(rule.Doc, summary)
		driver.Rules = append(driver.Rules, sarifRule{
			ID: rule.ID, Short: sarifText{summary}, Full: sarifText{clip(doc, maxDescription-1)}, Help: sarifText{doc},
			Configuration: sarifLevel{rule.Level.inSARIF()},
		})
	}
	run := sarifRun{Tool: sarifTool{driver}, Invocations: []sarifInvocation{invocation}, Results: []sarifResult{}}
	for _, f := range findings {
		run.Results = append(run.Results, r.sarifResult(f))
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

func (l Level) inSARIF() Level {
	if l == Off || l == "" {
		return "none"
	}
	return l
}

func (r *Report) baselineState(f Finding) string {
	switch {
	case r.Base == "":
		return ""
	case f.New:
		return "new"
	}
	return "unchanged"
}

func (r *Report) sarifInvocation() sarifInvocation {
	invocation := sarifInvocation{Successful: true}
	notify := func(level Level, message string, at location) {
		invocation.Notifications = append(invocation.Notifications,
			sarifNotification{level, sarifMessage(message), []sarifLocation{locate(at.Span())}})
	}
	for _, u := range r.Units {
		if u.Status == Failed {
			invocation.Successful = false
			notify(Error, u.account(), u.locationOf(Gap{}))
		}
		for _, gap := range u.Gaps {
			notify(Warning, "Not seen: "+sentence(gap.Reason), u.locationOf(gap))
		}
	}
	return invocation
}

func (r *Report) sarifResult(f Finding) sarifResult {
	message, span := capitalised(sentence(f.Message)), f.Span
	span.File = f.location().File
	if f.InBase { // SARIF has only head's lines
		message += " It was at " + object.Quote(f.Start().String()) + " in the base."
		if span = (object.Span{File: span.File}); len(f.Related) > 0 {
			span = f.Related[0]
		}
	}
	if flags := f.Witness.Flags(); flags != "" {
		message += " To see it, render with " + object.Quote(flags) + "."
	}
	result := sarifResult{
		RuleID: f.Rule, Level: f.Level.inSARIF(), Message: sarifMessage(message), Locations: []sarifLocation{locate(span)},
		Fingerprints: map[string]string{"rbacbot/v1": f.Fingerprint}, BaselineState: r.baselineState(f),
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
	for _, inFile := range groupBy(edits, func(e object.Edit) string { return e.File }) {
		change := sarifChange{Artifact: sarifArtifact{escapePath(inFile[0].File)}}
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
	return sarifLocation{Physical: sarifPhysical{sarifArtifact{escapePath(span.File)}, region}}
}

// In SARIF's plain text, brackets make a link and braces a placeholder.
var sarifEscaper = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func sarifMessage(message string) sarifText {
	return sarifText{sarifEscaper.Replace(object.Printable(clip(message, 2*maxProse)))}
}
