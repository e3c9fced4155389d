package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rbacbot/rbacbot/internal/github/githubtest"
	"github.com/rbacbot/rbacbot/internal/remote/repotest"
)

func TestAPartialCheckoutOfAPrivateRepositoryIsReviewedWhole(t *testing.T) {
	for _, c := range []struct{ event, filter string }{
		{"pull_request", "blob:none"}, {"pull_request", "tree:0"}, {"pull_request_target", "blob:none"}, {"merge_group", "blob:none"},
	} {
		t.Run(c.event+" "+c.filter, func(t *testing.T) {
			p := openCharts(t, strict)
			p.add(webRole, readSecrets)
			job := p.StartJob(c.event)
			job.CheckOutPartly(c.filter)
			p.requireText(p.step(job, 1).Summary(), "risk/secrets")
			if config := job.Workspace.Read(".git/config"); strings.Contains(config, "extraheader") {
				t.Errorf("credentials were stored:\n%s", config)
			}
		})
	}
}

func TestWhatAPartialCloneCannotFetchEndsTheRun(t *testing.T) {
	p := openCharts(t, strict)
	p.add(webRole, readSecrets)
	job := p.StartJob("pull_request")
	job.CheckOutPartly("blob:none")
	for _, command := range [][]string{{"lint"}, {"who-can", "get", "secrets"}, {"fix"}} {
		p.requireText(p.step(job, 2, command...).log, "cannot read `charts/web/Chart.yaml`")
	}

	job.PersistCredentials()
	p.requireText(p.step(job, 0, "who-can", "get", "secrets").log, "web")
	if _, err := os.Stat(filepath.Join(job.Workspace.Dir, "charts")); err == nil {
		t.Error("the checkout is no longer sparse")
	}
}

// openBackport opens a pull request from a branch that took a risk from main. The branch release lacks it, so it is new only there.
func openBackport(t *testing.T) *pull {
	p := openCharts(t, strict)
	p.Git("branch", "release")
	p.MoveBase(func() { p.Write(webRole, p.Read(webRole)+readSecrets+"\n") })
	p.Git("merge", "--quiet", "main")
	p.add(webRole, getServices)
	return p
}

func (p *pull) mergeIntoMain() {
	p.Git("switch", "--quiet", "main")
	p.Git("merge", "--quiet", "--no-ff", "--message=Merge", "change")
	p.Git("switch", "--quiet", "change")
}

func TestTheBaseIsThePullRequestsWhateverIsCheckedOut(t *testing.T) {
	for _, event := range []string{"pull_request_target", "pull_request"} {
		t.Run(event, func(t *testing.T) {
			p := openBackport(t)
			p.mergeIntoMain()
			p.ProposeTo("release")
			p.requireText(p.step(p.StartJob(event), 1).Summary(), "risk/secrets")
		})
	}
}

func TestAJobThatIsRunAgainFollowsANewTarget(t *testing.T) {
	p := openBackport(t)
	job := p.StartJob("pull_request")
	p.step(job, 0)
	p.ProposeTo("release")
	job.Env["GITHUB_RUN_ATTEMPT"] = "2"
	p.requireText(p.step(job, 1).Summary(), "risk/secrets")
}

func TestAMergeSinceTheEventDoesNotEmptyTheReview(t *testing.T) {
	p := openCharts(t, strict)
	p.add(webRole, readSecrets)
	job := p.StartJob("pull_request")
	p.mergeIntoMain()
	p.requireText(p.step(job, 1).Summary(), "risk/secrets")
}

func TestTheTargetsConfigurationCountsUnderEitherName(t *testing.T) {
	const other = ".rbacbot.yml"
	p := openCharts(t, strict)
	p.Git("mv", configFile, other)
	p.Write(other, "levels: {risk: note}\n")
	p.add(webRole, readSecrets)
	p.onPush(1) // a new name relaxes nothing

	p.Write(other, strict)
	p.Commit()
	p.MoveBase(func() { p.Git("mv", configFile, other) })
	p.Git("merge", "--quiet", "--message=Update", "main")
	p.onPush(1)
	p.add(other, ignoreSecrets)
	p.requireText(p.onPush(0).Summary(), "exception/added")

	p.Write(configFile, strict)
	p.Commit()
	p.requireText(p.onPush(2).log, "both .rbacbot.yaml and .rbacbot.yml exist")
}

// contents stands for every name and byte below a folder.
func contents(t *testing.T, dir string) string {
	var listed strings.Builder
	must(t, filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(name) // a folder has none
		fmt.Fprintf(&listed, "%s %.4x\n", name, sha256.Sum256(data))
		return err
	}))
	return listed.String()
}

func TestAnyWorkspaceWillDoAndStaysAsItIs(t *testing.T) {
	p := openCharts(t, strict)
	p.add(webRole, readSecrets)
	for _, layout := range []string{"top", "below", "empty", "another repository"} {
		job := p.StartJob("pull_request")
		workspace, checkout := job.Workspace.Dir, job.Workspace.Dir
		switch layout {
		case "below":
			workspace = t.TempDir()
			checkout = filepath.Join(workspace, "src", "shop")
			must(t, os.CopyFS(checkout, os.DirFS(job.Workspace.Dir)))
		case "empty":
			workspace = t.TempDir()
			checkout = workspace
		case "another repository":
			job.Workspace.Git("remote", "set-url", "origin", p.URL+"/acme/tools")
		}
		job.Env["GITHUB_WORKSPACE"], job.Env["INPUT_PATHS"] = workspace, "charts\n"+filepath.Join(checkout, "charts", "web")
		before := contents(t, workspace)
		p.requireText(p.step(job, 1).Summary(), "risk/secrets")
		p.requireEqual(contents(t, workspace), before)
	}
}

func TestSubmodulesAndLFSFilesComeFromACheckoutUnderAPath(t *testing.T) {
	p := openCharts(t, strict)
	library := githubtest.New(t)
	library.Write("Chart.yaml", "apiVersion: v2\nname: agent\nversion: 1.0.0\n")
	library.Write("templates/rbac.yaml", strings.ReplaceAll(smallChart, "NAME", "agent")+execInPods+"\n")
	library.Commit()
	const manifest = "deploy/rbac.yaml"
	content := strings.ReplaceAll(smallChart, "NAME", "sync") + readSecrets + "\n"
	p.Write(".gitattributes", manifest+" filter=lfs\n")
	p.Write(manifest, fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n", sha256.Sum256([]byte(content)), len(content)))
	p.Git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", "--name", "named-otherwise", library.Dir, "charts/agent")
	p.Commit()

	job := p.StartJob("pull_request")
	job.Workspace.Git("-c", "protocol.file.allow=always", "submodule", "--quiet", "update", "--init")
	job.Workspace.Write(manifest, content)
	job.Env["GITHUB_WORKSPACE"] = t.TempDir()
	must(t, os.CopyFS(filepath.Join(job.Env["GITHUB_WORKSPACE"], "src"), os.DirFS(job.Workspace.Dir)))
	summary := p.step(job, 1).Summary()
	p.requireText(summary, "risk/secrets-read")
	p.requireText(summary, "pods/exec")
}

func TestHelmsLoginAndTheCacheAreThoseOfTheRunnersUser(t *testing.T) {
	p := openCharts(t, strict)
	charts := repotest.NewRepository(t, httptest.NewServer)
	charts.Intercept = func(w http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		if password != "sesame" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return password != "sesame"
	}
	for version, rule := range map[string]string{"1.0.0": getServices, "2.0.0": readSecrets} {
		charts.Add("agent", version, repotest.Pack(t, "agent", version, map[string]string{"templates/rbac.yaml": strings.ReplaceAll(smallChart, "NAME", "agent") + rule}))
	}
	const chart = "charts/web/Chart.yaml"
	p.MoveBase(func() {
		p.Write(chart, p.Read(chart)+"dependencies:\n  - name: agent\n    version: 1.0.0\n    repository: "+charts.URL+"\n")
	})
	p.Git("merge", "--quiet", "main")
	p.Replace(chart, "    version: 1.0.0", "    version: 2.0.0")
	p.Commit()

	home := t.TempDir()
	must(t, os.CopyFS(home, fstest.MapFS{"helm/repositories.yaml": {Data: []byte("repositories: [{name: own, url: '" + charts.URL + "', username: ci, password: sesame}]")}}))
	for range 2 {
		job := p.StartJob("pull_request")
		job.Env["HOME"], job.Env["XDG_CONFIG_HOME"] = home, home
		p.requireText(p.step(job, 1).Summary(), "risk/secrets-read")
	}
	p.requireEqual(fmt.Sprint(len(charts.Downloads())), "2")
}
