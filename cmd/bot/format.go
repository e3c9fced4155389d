package main

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
)

const formatNames = "text, json, markdown or sarif"

func format(name string) (func(*report.Report, io.Writer) error, error) {
	switch name {
	case "text":
		return func(r *report.Report, w io.Writer) error { return r.WriteText(w, takesColour(w)) }, nil
	case "json":
		return (*report.Report).WriteJSON, nil
	case "markdown":
		return (*report.Report).WriteMarkdown, nil
	case "sarif":
		return writeSARIF, nil
	}
	return nil, fmt.Errorf("--format is %q; use %s", name, formatNames)
}

func writeSARIF(r *report.Report, w io.Writer) error {
	var rules []report.Rule
	for _, rule := range review.Rules() {
		rules = append(rules, report.Rule{ID: rule.ID, Level: rule.Level, Summary: rule.Summary, Doc: rule.Doc})
	}
	return r.WriteSARIF(w, rules)
}

func takesColour(w io.Writer) bool { return isTerminal(w) && os.Getenv("NO_COLOR") == "" }

func isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
