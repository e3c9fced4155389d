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
const maxOpenPatch = 40

// addStep gives the one patch and the ways to apply it. The checkbox is in the patch's block, so it never shows without.
func (s *summary) addStep(inline []view.Comment) {
	if s.Step == nil {
		return
	}
	comment := object.Quote(view.CommentCommand(s.Step.Follows))
	how := "Comment " + comment + " to commit it, or run " + view.LocalCommand(s.Report) + "."
	if s.Commands == NoKnownCommands {
		how = "Run " + view.LocalCommand(s.Report) + " to apply it or, where the commands workflow is set up, comment " + comment + "."
	}
	headline := "**" + view.StepHeadline(s.Report)
	inFull := slices.DeleteFunc(s.NewFindings(), func(f report.Finding) bool { return isCommented(inline, f) })
	if view.SoleFix(s.Report, inFull) && s.Commands != Ticks {
		s.add(leading, headline+":** the fix above. "+prose(how))
		return
	}
	s.add(essential, headline+".** "+prose("It was tried as a whole. "+view.NextRun(s.Step.Leaves))+" "+prose(how))
	list := s.section("", "")
	for _, file := range s.Step.Files {
		list.add(detail, "- "+code(file.File)+": "+prose(strings.Join(view.FirstOf(file.Fixes, s.maxNames), "; ")))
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
