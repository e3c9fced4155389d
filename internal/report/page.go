package report

import "strings"

// MaxBody is the most bytes in a summary or a comment. GitHub takes 65,535; the rest is room for a marker.
const MaxBody = 60_000

const cutNotice = "_Some of this review did not fit here. The job's log has all of it._"

// rank says which blocks of a page stay when not all fit.
type rank int

const (
	essential rank = iota
	important
	detail
)

// page is Markdown made of blocks that are kept or dropped whole, so that no fence is ever cut.
type page struct{ blocks []block }

type block struct {
	rank     rank
	markdown string
}

func (p *page) add(r rank, paragraphs ...string) {
	if markdown := strings.TrimSpace(strings.Join(paragraphs, "\n\n")); markdown != "" {
		p.blocks = append(p.blocks, block{r, markdown})
	}
}

func (p *page) String() string {
	room := MaxBody - len(cutNotice)
	keep := make([]bool, len(p.blocks))
	for r := essential; r <= detail; r++ {
		for i, b := range p.blocks {
			if size := len(b.markdown) + len("\n\n"); b.rank == r && size <= room {
				keep[i], room = true, room-size
			}
		}
	}
	var kept []string
	for i, b := range p.blocks {
		if keep[i] {
			kept = append(kept, b.markdown)
		}
	}
	if len(kept) < len(p.blocks) {
		kept = append(kept, cutNotice)
	}
	return strings.Join(kept, "\n\n")
}
