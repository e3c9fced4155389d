package report

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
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

// Noteworthy reports whether the review has something to tell a pull request's
// author: a new finding, or something that changed and was not seen.
func (r *Report) Noteworthy(diff Diff) bool {
	unseen := func(g Gap) bool {
		_, changed := diff.file(g.File, false)
		return changed || g.Line == 0 // a gap with no line, such as a missing dependency, may hide anything
	}
	return len(r.NewFindings()) > 0 || slices.ContainsFunc(r.Units, func(u Unit) bool {
		return u.Status == Failed || slices.ContainsFunc(u.Gaps, unseen)
	})
}

// Summary returns the summary in Markdown. It only lists the findings that have
// one of the given comments, and gives the others in full, with their patches.
func (r *Report) Summary(inline []Comment) string {
	var p page
	p.add(essential, "### RBAC review: "+r.Headline())
	findings := r.NewFindings()
	switch {
	case r.Verdict == Fail:
		p.add(essential, "The check fails.")
	case len(findings) > 0:
		p.add(essential, "The check passes: no finding is at a level that blocks.")
	}
	commented := map[string]bool{}
	for _, c := range inline {
		var list []string
		for _, f := range c.Findings {
			commented[f.Fingerprint] = true
			title, _ := firstSentence(f.Message)
			list = append(list, fmt.Sprintf("- %s %s · %s · %s", levelIcons[f.Level], prose(title), code(f.Rule), code(f.place())))
		}
		p.add(important, strings.Join(list, "\n"))
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return b.Level.Compare(a.Level) })
	for _, f := range findings {
		if !commented[f.Fingerprint] {
			p.finding(f, true)
			r.addFixes(&p, Comment{Findings: []Finding{f}})
		}
	}
	for _, u := range r.Units {
		if u.Status == Reviewed {
			p.add(detail, prose(u.account()))
		} else {
			p.add(important, prose(u.account()))
		}
		for _, gap := range u.Gaps {
			p.add(important, "- Not seen, at "+code(placeOfGap(gap, u))+": "+prose(gap.Reason))
		}
	}
	p.add(essential, prose(r.inherited()))
	return p.String()
}

// FailureSummary returns the summary of a review that could not be done.
func FailureSummary(cause error) string {
	return "### RBAC review: could not run\n\nNothing was reviewed: " + prose(sentence(cause.Error()))
}

// Body returns an inline comment in Markdown.
func (r *Report) Body(c Comment) string {
	var p page
	for _, f := range c.Findings {
		here := f.File == c.File && f.InBase == c.InBase && f.Line <= c.EndLine && c.Line <= f.EndLine
		p.finding(f, !here)
	}
	r.addFixes(&p, c)
	return p.String()
}

func (p *page) finding(f Finding, withPlace bool) {
	title, rest := firstSentence(f.Message)
	heading := fmt.Sprintf("%s **%s** · %s", levelIcons[f.Level], prose(title), code(f.Rule))
	if withPlace {
		heading += " · " + code(f.place())
	}
	p.add(important, heading, prose(rest))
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
		if len(f.Fixes) == 0 && f.NoFix != "" {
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
	if strings.Contains(patch, "\r\n") {
		command += " --ignore-whitespace" // a comment cannot carry the file's CRs
	}
	for strings.Contains(patch, end) {
		end += "_"
	}
	return "Run at the repository's root:\n\n" +
		fenced("diff", command+" <<'"+end+"'\n"+strings.TrimSuffix(patch, "\n")+"\n"+end+"\n")
}
