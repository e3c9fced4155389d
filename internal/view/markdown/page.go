package markdown

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/view"
)

// The most bytes in a page.
const (
	maxJobSummary = 1_000_000 // GitHub takes 1 MiB
	maxNotice     = 4000      // of the last lines, which say what did not fit
)

// rank says which blocks of a page stay when not all fit.
type rank int

const (
	essential rank = iota
	leading        // the first few of each list, so that no list crowds out another
	important
	detail
)

// page is Markdown made of blocks that are kept or dropped whole, so that no fence is ever cut.
type page struct{ sections []*section }

// section is a paragraph, a list or a table. It is cut from its end, and vanishes with its last block.
type section struct {
	head, foot string
	blocks     []block
	kept       int
}

type block struct {
	rank     rank
	markdown string
	findings []report.Finding // those that it tells of
}

func (p *page) add(r rank, paragraphs ...string) { p.addFor(nil, r, paragraphs...) }

func (p *page) addFor(findings []report.Finding, r rank, paragraphs ...string) {
	if markdown := strings.TrimSpace(strings.Join(paragraphs, "\n\n")); markdown != "" {
		p.section("", "").add(r, markdown, findings...)
	}
}

func (p *page) section(head, foot string) *section {
	s := &section{head: head, foot: foot}
	p.sections = append(p.sections, s)
	return s
}

func (s *section) add(r rank, markdown string, findings ...report.Finding) {
	s.blocks = append(s.blocks, block{r, markdown, findings})
}

// fit returns as much of the page as the limit allows, with room for a notice, and the blocks that it dropped.
func (p *page) fit(limit int) (markdown string, dropped []block) {
	room := limit - maxNotice
	for r := essential; r <= detail; r++ {
		for _, s := range p.sections {
			room = s.keep(r, room)
		}
	}
	var parts []string
	for _, s := range p.sections {
		lines := make([]string, s.kept)
		for i := range lines {
			lines[i] = s.blocks[i].markdown
		}
		if s.kept > 0 {
			parts = append(parts, s.head+strings.Join(lines, "\n")+s.foot)
		}
		dropped = append(dropped, s.blocks[s.kept:]...)
	}
	return strings.Join(parts, "\n\n"), dropped
}

// keep takes the next blocks up to a rank while they fit, and returns the room that is left.
func (s *section) keep(upTo rank, room int) int {
	for ; s.kept < len(s.blocks) && s.blocks[s.kept].rank <= upTo; s.kept++ {
		size := len(s.blocks[s.kept].markdown) + len("\n")
		if s.kept == 0 {
			size += len(s.head) + len(s.foot) + len("\n")
		}
		if size > room {
			break
		}
		room -= size
	}
	return room
}

// cutNotice says that a page lacks something, which findings those are, and where the rest is.
func cutNotice(dropped []block, rest string) string {
	var findings []report.Finding
	for _, b := range dropped {
		findings = append(findings, b.findings...)
	}
	slices.SortStableFunc(findings, report.GraverFirst)
	var counts []string
	for _, alike := range object.GroupBy(findings, func(f report.Finding) string { return f.Rule }) {
		counts = append(counts, countOf(alike))
	}
	text := "Not all of this review fits here"
	if len(counts) > 0 {
		const maxRules = 40
		text += " (left out: " + strings.Join(view.FirstOf(counts, maxRules), ", ") + ")"
	}
	return "_" + text + ". " + rest + "_"
}
