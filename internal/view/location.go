package view

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// Location is a line of head or of the base.
type Location struct {
	object.Origin
	InBase bool
}

// EscapePath writes a file's path for a URL. Unlike url.PathEscape, it leaves nothing that Markdown reads.
func EscapePath(file string) string {
	return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(file))
}

func (l Location) String() string {
	text := l.File
	if l.Line > 0 {
		text = l.Origin.String()
	}
	if l.InBase {
		text += " (in the base)"
	}
	return text
}

// FindingAt returns a finding's first line or, if it has none, its unit.
func FindingAt(f report.Finding) Location {
	at := Location{f.Start(), f.InBase}
	at.File = cmp.Or(at.File, f.Unit)
	return at
}

// GapAt returns a gap's line or, if it has none, its unit.
func GapAt(u report.Unit, g report.Gap) Location {
	g.File = cmp.Or(g.File, u.Path)
	return Location{Origin: g.Origin}
}

// Compare orders by file and line.
func (l Location) Compare(other Location) int {
	return cmp.Or(cmp.Compare(l.File, other.File), cmp.Compare(l.Line, other.Line))
}
