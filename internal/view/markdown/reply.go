package markdown

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/view"
)

// Reply is the answer to a command in a comment. Its texts are messages, not Markdown.
type Reply struct {
	Opening string
	Applied []Applied
	Patch   string           // set where the reader must apply it
	Left    []report.Finding // what no fix of the command settles
	Closing string
}

// Applied is a fix that a command made.
type Applied struct{ Label, File string }

// Markdown returns the reply within the size of a comment. A patch that does not fit gives way to the text instead.
func (r Reply) Markdown(instead string) string {
	var applied, left []string
	for _, fix := range r.Applied {
		applied = append(applied, prose(fix.Label)+" · "+code(fix.File))
	}
	for _, f := range r.Left {
		title, _ := firstSentence(f.Message)
		left = append(left, prose(title)+" · "+code(f.Rule))
	}
	before := []string{prose(r.Opening), shortList("", applied)}
	after := []string{shortList("Still open:\n\n", left), prose(r.Closing)}
	patch := ""
	if r.Patch != "" {
		patch = patchCommand(r.Patch)
	}
	if whole := paragraphs(before, patch, after); len(whole) <= view.MaxBody {
		return whole
	}
	return paragraphs(before, prose(instead), after)
}

// shortList makes a list that leaves most of a comment for the rest.
func shortList(heading string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	list := heading
	for i, item := range items {
		if len(list)+len(item) > view.MaxBody/8 {
			return list + fmt.Sprintf("- and %s", object.Count(len(items)-i, "other"))
		}
		list += "- " + item + "\n"
	}
	return strings.TrimSuffix(list, "\n")
}

func paragraphs(before []string, middle string, after []string) string {
	kept := slices.DeleteFunc(slices.Concat(before, []string{middle}, after), func(text string) bool { return text == "" })
	return strings.Join(kept, "\n\n")
}
