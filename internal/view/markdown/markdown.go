// Package markdown writes a report for GitHub: the summary, inline comments and replies.
package markdown

import (
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/rbacbot/rbacbot/internal/redact"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/view"
)

var levelIcons = map[report.Level]string{report.Error: "❌", report.Warning: "⚠️", report.Note: "ℹ️"}

// Write writes the review as it would be posted: the summary, then each inline comment.
func (r View) Write(w io.Writer, diff tree.ShownDiff) error {
	comments := view.Comments(r.Report, diff)
	parts := append([]string{r.Summary(comments)}, r.accessTables()...)
	for _, c := range comments {
		parts = append(parts, "---", "#### Comment on "+describeAnchor(c.Anchor), r.Body(c))
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n\n")+"\n")
	return err
}

func describeAnchor(a view.Anchor) string {
	text := code(a.File)
	switch {
	case a.EndLine > a.Line:
		text += fmt.Sprintf(", lines %d to %d", a.Line, a.EndLine)
	case a.Line > 0:
		text += fmt.Sprintf(", line %d", a.Line)
	}
	if a.InBase {
		text += " of the base"
	}
	return text
}

// Body returns an inline comment in Markdown.
func (r View) Body(c view.Comment) string {
	var p page
	for _, f := range c.Findings {
		here := f.File == c.File && f.InBase == c.InBase && f.Line <= c.EndLine && c.Line <= f.EndLine
		r.addFinding(&p, f, important, !here)
	}
	r.addFixes(&p, c, false)
	p.add(detail, r.pointToStep(c.Findings))
	markdown, dropped := p.fit(view.MaxBody)
	if len(dropped) > 0 {
		markdown += "\n\n" + cutNotice(dropped, r.restIsAt())
	}
	return markdown
}

func (r View) addFinding(p *page, f report.Finding, rank rank, withPlace bool) {
	title, rest := firstSentence(f.Message)
	heading := fmt.Sprintf("%s **%s** · %s", levelIcons[f.Level], prose(title), code(f.Rule))
	if withPlace {
		heading += " · " + r.placeLink(view.FindingAt(f))
	}
	p.addFor([]report.Finding{f}, rank, heading, prose(rest))
	if flags := view.Flags(f.Witness); flags != "" {
		p.add(detail, "To see it, render with "+code(flags)+".")
	}
}

// firstSentence splits a message at its first full stop or semicolon outside a quote.
func firstSentence(message string) (first, rest string) {
	quoted := false
	for i, r := range message {
		if r == '`' {
			quoted = !quoted
		}
		if !quoted && (r == '.' || r == ';') && strings.HasPrefix(message[i+1:], " ") {
			return view.Capitalised(message[:i]), view.Capitalised(view.Sentence(message[i+1:]))
		}
	}
	return view.Capitalised(strings.TrimSuffix(message, ".")), ""
}

// patchCommand wraps a patch in the command that applies it, so that the block can be pasted whole.
func patchCommand(patch string) string {
	command, end := "git apply", "PATCH"
	if strings.Contains("\n"+patch, "\n"+redact.WithoutContext) {
		command, patch = command+" --unidiff-zero", strings.TrimPrefix(patch, redact.WithoutContext)
	}
	if strings.Contains(patch, "\r\n") {
		command += " --ignore-whitespace" // a comment cannot carry the file's CRs
	}
	for strings.Contains(patch, end) {
		end += "_"
	}
	return "Run at the top of the repository:\n\n" +
		fenced("diff", command+" <<'"+end+"'\n"+strings.TrimSuffix(patch, "\n")+"\n"+end+"\n")
}

// View is a report with the pages that its Markdown points to.
type View struct {
	*report.Report
	Links Links

	Commands Commands
}

// Links are the pages that Markdown can point to. Either may be empty.
type Links struct {
	Repository string // such as https://github.com/acme/charts
	Run        string // the page that has the job summary
}

// url returns the page of a line, or "" if it has none.
func (r View) url(at view.Location) string {
	commit := r.Head
	if at.InBase {
		commit = r.Base
	}
	if r.Links.Repository == "" || commit == "" || !fs.ValidPath(at.File) {
		return ""
	}
	page := r.Links.Repository + "/blob/" + commit + "/" + view.EscapePath(at.File)
	if at.Line > 0 {
		page += fmt.Sprintf("#L%d", at.Line)
	}
	return page
}

// link makes Markdown point to a line, if that has a page.
func (r View) link(markdown string, at view.Location) string {
	if page := r.url(at); page != "" {
		return "[" + markdown + "](" + page + ")"
	}
	return markdown
}

// placeLink names a line in Markdown.
func (r View) placeLink(at view.Location) string { return r.link(code(at.String()), at) }

func triedWith(u report.Unit) string {
	if !u.TakesValues() {
		return "It was tried. "
	}
	return "It was tried with " + view.SetsOfValues(u.Variants) + ". "
}
