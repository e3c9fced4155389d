package action

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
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

const (
	reportName = "rbacbot-report.json"

	// containerWorkspace is where the runner mounts the workspace for a Docker action.
	containerWorkspace = "/github/workspace"
)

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
	for _, f := range r.NewFindings() {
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
	// Of a container's folders, later steps see only the workspace, and under another name.
	parent, inContainer := j.runner.Getenv("RUNNER_TEMP"), j.runner.Getenv("GITHUB_WORKSPACE") == containerWorkspace
	if inContainer {
		parent = containerWorkspace
	}
	dir, err := os.MkdirTemp(parent, ".rbacbot-") // a fresh name: the pull request may have put a link at any known one
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, reportName)
	if err := os.WriteFile(path, data.Bytes(), 0o644); err != nil || !inContainer {
		return path, err
	}
	// The container runs as root, and the runner's user must be able to read and remove the file.
	return filepath.Join(filepath.Base(dir), reportName), os.Chmod(dir, 0o777)
}
