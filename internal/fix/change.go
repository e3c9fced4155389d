package fix

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/tree"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// maxRestorations bounds the trials for one repair: each renders the unit in every variant.
const maxRestorations = 3

// FromFirstChange starts a span of head at the first of its lines that the change wrote, if there is one.
func FromFirstChange(diff *tree.Diff, at object.Span) object.Span {
	for line := at.Line; line <= at.EndLine; line++ {
		if diff.Changed(object.Origin{File: at.File, Line: line}, false) {
			at.Line = line
			break
		}
	}
	return at
}

// hunks returns what the pull request shows of a file.
func (p *Prover) hunks(file string) []tree.ShownHunk {
	hunks, known := p.shown[file]
	if !known && p.Diff != nil && p.Diff.Touches(file) {
		hunks = p.Diff.Shown(file)
		if p.shown == nil {
			p.shown = map[string][]tree.ShownHunk{}
		}
		p.shown[file] = hunks
	}
	return hunks
}

// sides returns a hunk's text in the base and in head, and where head has it.
func sides(file string, hunk tree.ShownHunk) (base, head []string, at object.Span) {
	at.File = file
	for _, line := range hunk {
		if line.Base > 0 {
			base = append(base, line.Text)
		}
		if line.Head > 0 {
			head = append(head, line.Text)
			at.Line, at.EndLine = line.Head-len(head)+1, line.Head
		}
	}
	return base, head, at
}

// inDiff reports whether one hunk holds all edits of a fix, as a suggestion needs.
func (p *Prover) inDiff(fix report.Fix) bool {
	if len(fix.Edits) == 0 {
		return false
	}
	file := fix.Edits[0].File
	return slices.ContainsFunc(p.hunks(file), func(hunk tree.ShownHunk) bool {
		_, _, at := sides(file, hunk)
		return at.Line > 0 && !slices.ContainsFunc(fix.Edits, func(e object.Edit) bool { return e.File != file || e.Line < at.Line || e.EndLine > at.EndLine })
	})
}

// wantsRestoring reports whether a finding's repair i should try the base's lines: no fix lies in the diff, or just
// one that keeps both the old and the new entry of the declaration, where the pull request put one in the other's place.
func (p *Prover) wantsRestoring(fixes []report.Fix, i int) bool {
	for j, fix := range fixes {
		if p.inDiff(fix) && (j != i || fix.Reverts || fix.Follows != object.FollowTemplates) {
			return false
		}
	}
	return true
}

// restorations proposes to put back the base's lines of the hunks nearest to a finding, on the side that the repair edits.
// They serve where a rule cannot edit what the author wrote, or edits it elsewhere.
func (p *Prover) restorations(finding rules.Finding, repair object.Repair) []object.Candidate {
	var candidates []object.Candidate
	for _, near := range append([]object.Span{finding.At}, finding.Related...) {
		if !p.mayRestore(near.File, repair.Follows) {
			continue
		}
		var here []object.Edit
		for _, hunk := range p.hunks(near.File) {
			if base, head, at := sides(near.File, hunk); at.Line > 0 && len(base) > 0 {
				here = append(here, yamledit.Replace(near.File, at.Line, head, base)...)
			}
		}
		distance := func(e object.Edit) int { return max(near.Line-e.EndLine, e.Line-near.EndLine, 0) }
		if len(here) == 0 {
			continue
		}
		edit := slices.MinFunc(here, func(a, b object.Edit) int { return distance(a) - distance(b) })
		if !slices.ContainsFunc(candidates, func(c object.Candidate) bool { return c.Edits[0] == edit }) {
			title := fmt.Sprintf("Restore these lines of %s as the base has them", object.Quote(path.Base(edit.File)))
			candidates = append(candidates, object.Candidate{Title: title, Edits: []object.Edit{edit}, Changes: repair.Candidates[0].Changes})
		}
	}
	return candidates[:min(len(candidates), maxRestorations)]
}

// mayRestore reports whether a file lies on the side that is to follow the other. The declaration is restored
// only while the templates are the base's: an entry that went would leave its new objects unchecked.
func (p *Prover) mayRestore(file string, follows object.Follow) bool {
	if name := path.Base(file); isTemplate(file) || (!declaration.IsFile(name) && name != "module.yaml") {
		return follows == object.FollowDeclaration && isTemplate(file)
	}
	templates := path.Join(path.Dir(file), "templates") + "/"
	return follows == object.FollowTemplates && !slices.ContainsFunc(p.Diff.Files, func(changed string) bool { return strings.HasPrefix(changed, templates) })
}

func isTemplate(file string) bool { return strings.Contains("/"+file, "/templates/") }
