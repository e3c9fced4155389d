package action

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sethvargo/go-githubactions"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/view/markdown"
	"github.com/rbacbot/rbacbot/internal/view/text"
)

const reportName = "rbacbot-report.json"

// maxAnnotations is the most findings of one level to annotate. The runner keeps ten
// of a level for a step and drops the rest in silence, and the step has its own to add.
const maxAnnotations = 8

// job writes what needs no token: the log, annotations, the job summary and the outputs.
type job struct {
	runner *githubactions.Action
	log    io.Writer
}

// quoted logs text from the reviewed files. The runner would obey a workflow command in it, so commands are suspended.
func (j job) quoted(write func(io.Writer) error) error {
	resume := rand.Text()
	fmt.Fprintf(j.log, "::stop-commands::%s\n", resume)
	defer fmt.Fprintf(j.log, "::%s::\n", resume)
	return write(j.log)
}

func (j job) print(r *report.Report) error {
	return j.quoted(func(log io.Writer) error { return text.Write(r, log, true) })
}

// logUnit logs one group for a unit that is done, with its time and its variants.
func (j job) logUnit(progress review.Progress) {
	title := strings.ReplaceAll(object.Printable(progress.Path), "##[", "## [")
	j.runner.Group(fmt.Sprintf("%s (%v)", title, progress.Elapsed.Round(time.Millisecond)))
	defer j.runner.EndGroup()
	_ = j.quoted(progress.WriteTrace) // a log that fails is reported with the report's
}

// annotate shows the new findings in the diff when comments cannot.
func (j job) annotate(r *report.Report) {
	commands := map[report.Level]string{report.Error: "error", report.Warning: "warning", report.Note: "notice"}
	byLevel := map[report.Level][]report.Finding{}
	for _, f := range slices.SortedStableFunc(slices.Values(r.NewFindings()), report.GraverFirst) {
		byLevel[f.Level] = append(byLevel[f.Level], f)
	}
	var shown []report.Finding
	for _, level := range []report.Level{report.Error, report.Warning, report.Note} {
		all := byLevel[level]
		if len(all) > maxAnnotations { // said first, or it could be dropped too
			j.runner.IssueCommand(&githubactions.Command{Name: commands[level], Message: fmt.Sprintf(
				"Only %d of the %d %ss are annotated, since GitHub limits annotations. The job summary and the log have them all.", maxAnnotations, len(all), level)})
		}
		shown = append(shown, all[:min(len(all), maxAnnotations)]...)
	}
	for _, f := range shown {
		properties := githubactions.CommandProperties{"title": f.Rule}
		if f.File != "" {
			properties["file"] = object.Printable(f.File)
		}
		if f.Line > 0 && !f.InBase {
			properties["line"], properties["endLine"] = strconv.Itoa(f.Line), strconv.Itoa(max(f.Line, f.EndLine))
		}
		j.runner.IssueCommand(&githubactions.Command{Name: commands[f.Level], Message: object.Printable(f.Message), Properties: properties})
	}
}

func (j job) summarise(page string) error { return j.appendTo("GITHUB_STEP_SUMMARY", page) }

// output sets an output. No value comes from the reviewed files, and none has a line break.
func (j job) output(name, value string) error { return j.appendTo("GITHUB_OUTPUT", name+"="+value) }

// appendTo adds to one of the runner's files. The library's own functions panic where this returns an error.
func (j job) appendTo(variable, line string) error {
	path := j.runner.Getenv(variable)
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return fmt.Errorf("writing %s: %w", variable, err)
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Close())
}

// record leaves the report in the log, the job summary, a file and the outputs.
func (j job) record(r markdown.View) error {
	path, err := j.save(r.Report)
	if err != nil {
		err = fmt.Errorf("saving the report: %w", err)
	} else {
		err = j.output("report", path)
	}
	return errors.Join(err, j.print(r.Report), j.summarise(r.JobSummary()),
		j.output("verdict", string(r.Verdict)), j.output("findings", strconv.Itoa(len(r.NewFindings()))))
}

// save writes the JSON report in a new folder, and returns a path that later steps can open.
func (j job) save(r *report.Report) (string, error) {
	var data bytes.Buffer
	if err := r.WriteJSON(&data); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(j.runner.Getenv("RUNNER_TEMP"), "rbacbot-") // each step of a job has its own
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, reportName)
	// A later step may be a container with another user.
	return path, errors.Join(os.WriteFile(path, data.Bytes(), 0o644), os.Chmod(dir, 0o755))
}
