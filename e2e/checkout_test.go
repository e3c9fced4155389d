package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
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
