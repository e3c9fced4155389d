package main

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/rules/all"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/view/markdown"
	"github.com/rbacbot/rbacbot/internal/view/sarif"
	"github.com/rbacbot/rbacbot/internal/view/text"
)

const formatNames = "text, json, markdown or sarif"

// format returns the writer of a form, and asks the review for what that form needs.
func format(name string, options *review.Options) (func(*report.Report, io.Writer) error, error) {
	switch name {
	case "text":
		return func(r *report.Report, w io.Writer) error { return text.Write(r, w, takesColour(w)) }, nil
	case "json":
		return (*report.Report).WriteJSON, nil
	case "markdown":
		options.ShownDiff = new(tree.ShownDiff)
		return func(r *report.Report, w io.Writer) error {
			return markdown.View{Report: r}.Write(w, *options.ShownDiff)
		}, nil
	case "sarif":
		return writeSARIF, nil
	}
	return nil, fmt.Errorf("--format is %q; use %s", name, formatNames)
}

func writeSARIF(r *report.Report, w io.Writer) error {
	var rules []sarif.Rule
	for _, rule := range all.Families.Rules() {
		rules = append(rules, sarif.Rule{ID: rule.ID, Level: rule.Level, Summary: rule.Summary, Doc: rule.Doc})
	}
	return sarif.Write(r, w, rules)
}

func takesColour(w io.Writer) bool { return isTerminal(w) && os.Getenv("NO_COLOR") == "" }

func isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
