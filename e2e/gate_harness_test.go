package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/e2e/program"
	"github.com/rbacbot/rbacbot/internal/github/githubtest"
)

const (
	configFile = ".rbacbot.yaml"
	webRole    = "charts/web/templates/rbac.yaml"
)

// openCharts opens a pull request to a repository of small charts, each of which may get pods.
func openCharts(t *testing.T, configuration string, names ...string) *pull {
	t.Parallel()
	p := &pull{Server: githubtest.New(t), t: t}
	for _, name := range append(names, "web") {
		p.Write("charts/"+name+"/Chart.yaml", "apiVersion: v2\nname: "+name+"\nversion: 1.0.0\n")
		p.Write("charts/"+name+"/templates/rbac.yaml", strings.ReplaceAll(smallChart, "NAME", name))
	}
	p.Write(configFile, configuration)
	p.OpenPullRequest()
	return p
}

const smallChart = `apiVersion: v1
kind: ServiceAccount
metadata: {name: NAME}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: NAME}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: NAME}
subjects:
  - {kind: ServiceAccount, name: NAME, namespace: default}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: NAME}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get]}
`

// add appends lines to a file, and commits.
func (p *pull) add(file, lines string) {
	p.Write(file, p.Read(file)+lines+"\n")
	p.Commit()
}

const (
	readSecrets = `  - {apiGroups: [""], resources: [secrets], verbs: [get]}`
	execInPods  = `  - {apiGroups: [""], resources: [pods/exec], verbs: [create]}`
	getServices = `  - {apiGroups: [""], resources: [services], verbs: [get]}`
)

// ran is what one step printed, and the changes that it asked GitHub for.
type ran struct {
	*githubtest.Job
	log    string
	writes []string
}

// step runs the binary in a job, by default as the Action, and requires its exit status.
func (p *pull) step(job *githubtest.Job, status int, args ...string) ran {
	p.t.Helper()
	if len(args) == 0 {
		args = []string{"action"}
	}
	command := exec.Command(program.Path(p.t), args...)
	command.Dir = job.Workspace.Dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + job.Env["RUNNER_TEMP"]}
	for name, value := range job.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	log := p.output(command)
	if command.ProcessState.ExitCode() != status {
		p.t.Fatalf("%v, want %d:\n%s", command.ProcessState, status, log)
	}
	p.t.Logf("%s:\n%s", job.Env["GITHUB_EVENT_NAME"], log)
	return ran{job, log, p.Writes()}
}

func (p *pull) onPush(status int) ran {
	p.t.Helper()
	return p.step(p.StartJob("pull_request"), status)
}

func (p *pull) requireStepWrites(r ran, writes ...string) {
	p.t.Helper()
	if !slices.Equal(r.writes, writes) {
		p.t.Errorf("wrote %q, want %q", r.writes, writes)
	}
}

func (p *pull) requireEqual(got, want string) {
	p.t.Helper()
	if got != want {
		p.t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

// commentsOf returns the places of the inline comments about a rule.
func (p *pull) commentsOf(rule string) string {
	var places []string
	for _, c := range p.ReviewComments {
		if strings.Contains(c.Body, "`"+rule+"`") && (rule == "exception/added" || !strings.Contains(c.Body, "`exception/added`")) {
			p.t.Log(c.Body)
			places = append(places, c.Place())
		}
	}
	slices.Sort(places)
	return strings.Join(places, ", ")
}
