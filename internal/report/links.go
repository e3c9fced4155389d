package report

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/url"
	"strings"
)

// Links are the pages that Markdown can point to. Either may be empty.
type Links struct {
	Repository string // such as https://github.com/acme/charts
	Run        string // the page that has the job summary
}

// url returns the page of a line, or "" if it has none.
func (r *Report) url(at location) string {
	commit := r.Head
	if at.inBase {
		commit = r.Base
	}
	if r.Links.Repository == "" || commit == "" || !fs.ValidPath(at.File) {
		return ""
	}
	page := r.Links.Repository + "/blob/" + commit + "/" + escapePath(at.File)
	if at.Line > 0 {
		page += fmt.Sprintf("#L%d", at.Line)
	}
	return page
}

// escapePath writes a file's path for a URL. Unlike url.PathEscape, it leaves nothing that Markdown reads.
func escapePath(file string) string {
	return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(file))
}

// link makes Markdown point to a line, if that has a page.
func (r *Report) link(markdown string, at location) string {
	if page := r.url(at); page != "" {
		return "[" + markdown + "](" + page + ")"
	}
	return markdown
}

// placeLink names a line in Markdown.
func (r *Report) placeLink(at location) string { return r.link(code(at.String()), at) }

func (l location) String() string {
	text := l.File
	if l.Line > 0 {
		text = l.Origin.String()
	}
	if l.inBase {
		text += " (in the base)"
	}
	return text
}

func (f Finding) location() location {
	at := location{f.Start(), f.InBase}
	at.File = cmp.Or(at.File, f.Unit)
	return at
}

func (u Unit) locationOf(g Gap) location {
	g.File = cmp.Or(g.File, u.Path)
	return location{Origin: g.Origin}
}
