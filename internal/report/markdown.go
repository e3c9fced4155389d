package report

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/redact"
)

var levelIcons = map[Level]string{Error: "❌", Warning: "⚠️", Note: "ℹ️"}

// WriteMarkdown writes the review as it would be posted: the summary, then each inline comment.
func (r *Report) WriteMarkdown(w io.Writer) error {
	comments := r.Comments(r.Diff)
	parts := append([]string{r.Summary(comments)}, r.accessTables()...)
	for _, c := range comments {
		parts = append(parts, "---", "#### Comment on "+c.describe(), r.Body(c))
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n\n")+"\n")
	return err
}

func (a Anchor) describe() string {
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
func (r *Report) Body(c Comment) string {
	var p page
	for _, f := range c.Findings {
		here := f.File == c.File && f.InBase == c.InBase && f.Line <= c.EndLine && c.Line <= f.EndLine
		r.addFinding(&p, f, important, !here)
	}
	r.addFixes(&p, c)
	markdown, dropped := p.fit(MaxBody)
	if len(dropped) > 0 {
		markdown += "\n\n" + cutNotice(dropped, r.restIsAt())
	}
	return markdown
}

func (r *Report) addFinding(p *page, f Finding, rank rank, withPlace bool) {
	title, rest := firstSentence(f.Message)
	heading := fmt.Sprintf("%s **%s** · %s", levelIcons[f.Level], prose(title), code(f.Rule))
	if withPlace {
		heading += " · " + r.placeLink(f.location())
	}
	p.addFor([]Finding{f}, rank, heading, prose(rest))
	if flags := f.Witness.Flags(); flags != "" {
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
			return capitalised(message[:i]), capitalised(sentence(message[i+1:]))
		}
	}
	return capitalised(strings.TrimSuffix(message, ".")), ""
}

var lowerCaseWord = regexp.MustCompile(`^[a-z]+[ ,]`)

// capitalised starts the text with a capital, unless it starts with a name such as rbac.yaml.
func capitalised(text string) string {
	if lowerCaseWord.MatchString(text) {
		return strings.ToUpper(text[:1]) + text[1:]
	}
	return text
}

// addFixes shows the preferred fix and the suggestion in the open, and folds the other ways out.
func (r *Report) addFixes(p *page, c Comment) {
	var fixes []Fix
	for _, f := range c.Findings {
		for _, fix := range f.Fixes {
			if !slices.ContainsFunc(fixes, func(seen Fix) bool { return slices.Equal(seen.Edits, fix.Edits) }) {
				fixes = append(fixes, fix)
			}
		}
	}
	for i, fix := range fixes {
		preferred := slices.ContainsFunc(c.Findings, func(f Finding) bool {
			return len(f.Fixes) > 0 && slices.Equal(f.Fixes[0].Edits, fix.Edits)
		})
		opening := "**Fix:** "
		if i > 0 {
			opening = "**Or:** "
		}
		opening += prose(sentence(fix.Label())) + " " + prose(r.proof(c.Findings[0].Unit, fix))
		switch {
		case c.Suggested != nil && slices.Equal(fix.Edits, c.Suggested.Edits):
			p.add(essential, opening, fenced("suggestion", c.Replacement))
		case preferred:
			p.add(detail, opening, patchCommand(fix.Patch))
		default:
			p.add(detail, folded("Or: "+fix.Label(), strings.TrimSpace(prose(fix.next())+"\n\n"+patchCommand(fix.Patch))))
		}
	}
	for _, f := range c.Findings {
		if f.lacksFix() {
			p.add(detail, "No fix is offered: "+prose(sentence(f.NoFix)))
		}
		for _, option := range f.Options {
			p.add(detail, folded("Or: "+option.Title, fenced("yaml", option.Text)))
		}
	}
}

// proof says how the fix was tried.
func (r *Report) proof(unit string, fix Fix) string {
	i := slices.IndexFunc(r.Units, func(u Unit) bool { return u.Path == unit })
	if i < 0 || r.Units[i].Variants == 0 {
		return fix.next()
	}
	return "It was tried in " + object.Count(r.Units[i].Variants, "variant") + ". " + cmp.Or(fix.next(), "It changes nothing else.")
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
	return "Run at the repository's root:\n\n" +
		fenced("diff", command+" <<'"+end+"'\n"+strings.TrimSuffix(patch, "\n")+"\n"+end+"\n")
}
