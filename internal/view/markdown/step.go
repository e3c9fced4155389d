package markdown

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/view"
)

// Commands says what the repository's workflows are known to answer.
type Commands int

// Each includes those before it.
const (
	NoKnownCommands Commands = iota
	Comments                 // such as /rbacbot declare
	Ticks                    // of the summary's checkbox
)

// The summary's checkbox, which is a line of its own. No line of quoted text can be the same: in a patch,
// a removed line has the same start, but never follows an empty one.
const (
	Unticked = "\n\n- [ ] " + boxLabel
	Ticked   = "\n\n- [x] " + boxLabel
	boxLabel = "**Commit this patch** (needs write permission)"
)

// maxOpenPatch is the most lines of the one patch that are not folded.
const maxOpenPatch = 20

// howToApply names the commands for the one patch.
func (r View) howToApply() string {
	comment := object.Quote(view.CommentCommand(r.Step.Follows))
	if r.Commands == NoKnownCommands {
		return prose("Run " + view.LocalCommand(r.Report) + " to apply it or, where the commands workflow is set up, comment " + comment + ".")
	}
	return prose("Comment " + comment + " to commit it, or run " + view.LocalCommand(r.Report) + ".")
}

// addStep gives the one patch and the ways to apply it. The checkbox is in the patch's block, so it never shows without.
func (s *summary) addStep() {
	s.add(essential, "**"+view.StepHeadline(s.Report)+".** "+prose("It was tried as a whole. "+view.NextRun(s.Step.Leaves))+" "+s.howToApply())
	list := s.section("", "")
	if len(s.Step.Files) > s.maxNames {
		list.head, list.foot = foldStart("It changes "+object.Count(len(s.Step.Files), "file")), foldEnd
	}
	fixesOf := func(file report.StepFile) string { return strings.Join(view.FirstOf(file.Fixes, s.maxNames), "; ") }
	for _, alike := range object.GroupBy(s.Step.Files, fixesOf) {
		var files []string
		for _, file := range alike {
			files = append(files, code(file.File))
		}
		list.add(detail, "- "+strings.Join(files, ", ")+": "+prose(fixesOf(alike[0])))
	}
	patch := patchCommand(s.Step.Patch)
	if lines := strings.Count(s.Step.Patch, "\n"); lines > maxOpenPatch {
		patch = folded("The patch, of "+object.Count(lines, "line"), patch)
	}
	if s.Commands == Ticks {
		patch += Unticked
	}
	s.add(important, patch)
}

func isCommented(inline []view.Comment, f report.Finding) bool {
	return slices.ContainsFunc(inline, func(c view.Comment) bool {
		return slices.ContainsFunc(c.Findings, func(own report.Finding) bool { return own.Fingerprint == f.Fingerprint })
	})
}

// pointToStep sends the reader of a comment to the one patch, where that does more: the patches of two comments may refuse each other.
func (r View) pointToStep(findings []report.Finding) string {
	if len(r.Step.Settled(findings)) == 0 || view.SoleFix(r.Report, findings) {
		return ""
	}
	return "The summary has one patch that settles this together with the rest."
}
