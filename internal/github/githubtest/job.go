package githubtest

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
)

const branch = "change"

// OpenPullRequest commits the working directory to main and starts the pull request's branch there.
func (s *Server) OpenPullRequest() {
	s.t.Helper()
	s.baseSHA = s.Commit()
	s.Git("config", "uploadpack.allowAnySHA1InWant", "true")
	s.Git("config", "uploadpack.allowFilter", "true")
	s.Git("switch", "--quiet", "--create", branch)
}

// MoveBase commits to main what change does to the working directory.
func (s *Server) MoveBase(change func()) {
	s.t.Helper()
	s.Git("switch", "--quiet", "main")
	change()
	s.Commit()
	s.Git("switch", "--quiet", branch)
}

// Head returns the pull request's newest commit.
func (s *Server) Head() string { return s.tip(branch) }

// Job is a runner's state when the Action's step starts.
type Job struct {
	Workspace *Repo
	Env       map[string]string
	files     *Repo
}

// StartJob does what the runner and actions/checkout do for an event: the workspace
// gets one commit, detached, and keeps no credentials.
func (s *Server) StartJob(event string) *Job {
	s.t.Helper()
	head := s.Head()
	s.Git("switch", "--quiet", "--detach", "main")
	tip := s.tip("main")
	s.Git("merge", "--quiet", "--no-ff", "--message=Test merge", head)
	checkedOut := s.checkedOut()
	s.Write(fmt.Sprintf(".git/refs/pull/%d/merge", Number), checkedOut+"\n")
	s.Git("switch", "--quiet", branch)

	payload := fields{"number": Number, "pull_request": s.pullRequest()}
	switch event {
	case "pull_request_target", "issue_comment", "workflow_run":
		checkedOut = tip
	case "merge_group":
		payload = fields{"merge_group": fields{"base_sha": tip, "head_sha": checkedOut}}
	}
	job := &Job{Workspace: newRepo(s.t), files: &Repo{Dir: s.t.TempDir(), t: s.t}}
	job.Workspace.Git("remote", "add", "origin", s.URL+"/"+Repository)
	job.Workspace.Git("fetch", "--quiet", "--depth=1", s.Dir, checkedOut) // from the disk: that starts half as many processes
	job.Workspace.Git("switch", "--quiet", "--detach", checkedOut)

	data, err := json.Marshal(payload)
	s.must(err)
	job.Env = map[string]string{
		"GITHUB_EVENT_NAME": event, "GITHUB_REPOSITORY": Repository, "GITHUB_SHA": checkedOut,
		"GITHUB_SERVER_URL": s.URL, "GITHUB_API_URL": s.URL + "/api/v3", "GITHUB_GRAPHQL_URL": s.URL + "/api/graphql",
		"GITHUB_WORKSPACE": job.Workspace.Dir, "RUNNER_TEMP": job.files.Dir, "INPUT_TOKEN": Token,
	}
	for variable, text := range map[string]string{"GITHUB_EVENT_PATH": string(data), "GITHUB_OUTPUT": "", "GITHUB_STEP_SUMMARY": ""} {
		job.files.Write(variable, text)
		job.Env[variable] = filepath.Join(job.files.Dir, variable)
	}
	return job
}

// CheckOutPartly replaces the workspace as actions/checkout would with `filter`, and a `sparse-checkout` of .github.
func (j *Job) CheckOutPartly(filter string) {
	j.Workspace = newRepo(j.files.t)
	j.Env["GITHUB_WORKSPACE"] = j.Workspace.Dir
	withToken := []string{"-c", "http.extraheader=Authorization: " + gitCredentials}
	j.Workspace.Git("remote", "add", "origin", j.Env["GITHUB_SERVER_URL"]+"/"+Repository)
	j.Workspace.Git(append(withToken, "fetch", "--quiet", "--depth=1", "--filter="+filter, "origin", j.Env["GITHUB_SHA"])...)
	j.Workspace.Git("sparse-checkout", "set", ".github")
	j.Workspace.Git(append(withToken, "switch", "--quiet", "--detach", j.Env["GITHUB_SHA"])...)
}

// PersistCredentials leaves the token in the workspace, as actions/checkout does by default.
func (j *Job) PersistCredentials() {
	j.Workspace.Git("config", "http."+j.Env["GITHUB_SERVER_URL"]+"/.extraheader", "Authorization: "+gitCredentials)
}

// Getenv reads the step's environment.
func (j *Job) Getenv(name string) string { return j.Env[name] }

// Summary returns the job summary.
func (j *Job) Summary() string { return j.files.Read("GITHUB_STEP_SUMMARY") }

// Outputs returns the step's outputs.
func (j *Job) Outputs() map[string]string {
	outputs := map[string]string{}
	for line := range strings.Lines(j.files.Read("GITHUB_OUTPUT")) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		outputs[name] = value
	}
	return outputs
}
