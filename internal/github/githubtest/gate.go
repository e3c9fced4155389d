package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Author is the login of the pull request's author.
const Author = "author"

// Gate is what decides whether the pull request may be merged, and who may change it.
type Gate struct {
	Fork      bool              // the head lives in another repository
	Closed    bool              // the pull request is
	Protected bool              // the head's branch takes no direct push
	Roles     map[string]string // by login: admin, maintain, write, triage or read

	Statuses []Status // oldest first

	stances      []*Stance
	forcePushes  []fields
	retargetings []fields
	checksSeen   map[string]time.Time
	seconds      int
}

// Status is a commit status.
type Status struct {
	Commit      string `json:"-"`
	Context     string `json:"context"`
	State       string `json:"state"`
	Description string `json:"description"`
	TargetURL   string `json:"target_url"`
	Creator     User   `json:"creator"`
}

// Stance is a person's review.
type Stance struct {
	ID          int       `json:"id"`
	User        User      `json:"user"`
	State       string    `json:"state"` // APPROVED, CHANGES_REQUESTED, COMMENTED or DISMISSED
	CommitID    string    `json:"commit_id"`
	SubmittedAt time.Time `json:"submitted_at"`
}

// tick returns a time that is later than each before it.
func (g *Gate) tick() time.Time {
	g.seconds++
	return time.Date(2026, time.January, 1, 0, 0, g.seconds, 0, time.UTC)
}

func (s *Server) withGateRoutes(routes map[string]func(request) answer) map[string]func(request) answer {
	maps.Copy(routes, map[string]func(request) answer{
		"GET /pulls": s.listPullRequests,
		fmt.Sprintf("GET /pulls/%d/reviews", Number): s.listStances,
		"GET /commits/{ref}/statuses":                s.listStatuses,
		"POST /statuses/{sha}":                       s.createStatus,
		"GET /collaborators/{login}/permission":      s.permission,
		"GET /issues/comments/{id}":                  s.getIssueComment,
		"POST /git/blobs":                            s.createBlob,
		"POST /git/trees":                            s.createTree,
		"POST /git/commits":                          s.createCommit,
		"GET /git/ref/heads/" + branch:               s.getBranch,
		"PATCH /git/refs/heads/" + branch:            s.updateBranch,
	})
	return routes
}

func repository(name string) fields {
	owner, _, _ := strings.Cut(name, "/")
	return fields{"full_name": name, "default_branch": "main", "owner": User{owner}}
}

func (s *Server) headRepository() string {
	if s.Fork {
		return Author + "/shop"
	}
	return Repository
}

func (s *Server) pullRequest() fields {
	return fields{
		"number": Number, "state": map[bool]string{false: "open", true: "closed"}[s.Closed], "user": User{Author},
		"base": fields{"ref": cmp.Or(s.baseRef, "main"), "sha": s.baseSHA, "repo": repository(Repository)},
		"head": fields{"ref": branch, "sha": s.Head(), "repo": repository(s.headRepository())},
	}
}

func (s *Server) listPullRequests(r request) answer {
	var open []fields
	if owner, _, _ := strings.Cut(s.headRepository(), "/"); !s.Closed && r.URL.Query().Get("head") == owner+":"+branch {
		open = append(open, s.pullRequest())
	}
	return paged(r, open)
}

// Submit adds a person's review of the head.
func (s *Server) Submit(login, state string) *Stance {
	s.lastID++
	s.stances = append(s.stances, &Stance{s.lastID, User{login}, state, s.Head(), s.tick()})
	return s.stances[len(s.stances)-1]
}

func (s *Server) listStances(r request) answer { return paged(r, s.stances) }

// ForcePush lets rewrite replace the branch's commits. As on GitHub, the approvals then name the new head.
func (s *Server) ForcePush(rewrite func()) {
	before := s.Head()
	s.Git("update-ref", "refs/kept/"+before, before)
	rewrite()
	s.forcePushes = append(s.forcePushes, fields{"createdAt": s.tick(), "beforeCommit": fields{"oid": before}})
	for _, stance := range s.stances {
		if stance.State == "APPROVED" {
			stance.CommitID = s.Head()
		}
	}
}

// Retarget notes that the pull request has come to main from another target branch.
func (s *Server) Retarget() { s.retargetings = []fields{{"createdAt": s.tick()}} }

// ProposeTo makes another branch than main the pull request's target.
func (s *Server) ProposeTo(target string) { s.baseRef, s.baseSHA = target, s.tip(target) }

func (s *Server) withTimeline(other func(request) answer) func(request) answer {
	return func(r request) answer {
		if s.NoGraphQL || !strings.Contains(string(r.body), "timelineItems") {
			return other(r)
		}
		timeline := fields{"pushes": fields{"nodes": s.forcePushes}, "targets": fields{"nodes": s.retargetings}}
		return answer{status: http.StatusOK, body: fields{"data": fields{"repository": fields{"pullRequest": timeline}}}}
	}
}

func (s *Server) listStatuses(r request) answer {
	statuses := slices.DeleteFunc(slices.Clone(s.Statuses), func(status Status) bool { return status.Commit != r.PathValue("ref") })
	slices.Reverse(statuses)
	return paged(r, statuses)
}

func (s *Server) createStatus(r request) answer {
	status := Status{Commit: r.PathValue("sha"), Creator: User{s.Login}}
	s.decode(r, &status)
	_, err := s.tryGit("cat-file", "-e", status.Commit)
	switch {
	case err != nil:
		return invalid("No commit found for SHA")
	case !slices.Contains([]string{"error", "failure", "pending", "success"}, status.State):
		return invalid("state is not included in the list")
	case utf8.RuneCountInString(status.Description) > 140 || strings.ContainsFunc(status.Description, func(r rune) bool { return r > 0xFFFF }):
		return invalid("description is too long (maximum is 140 characters), or has 4-byte Unicode")
	}
	s.Statuses = append(s.Statuses, status)
	return answer{status: http.StatusCreated, body: status}
}

// StartChecks notes that some job has started on the head, as one does after a push.
func (s *Server) StartChecks() {
	if s.checksSeen == nil {
		s.checksSeen = map[string]time.Time{}
	}
	s.checksSeen[s.Head()] = cmp.Or(s.checksSeen[s.Head()], s.tick())
}

func (s *Server) permission(r request) answer {
	role, known := s.Roles[r.PathValue("login")]
	if !known {
		return refusal(http.StatusNotFound, "Not Found")
	}
	level := cmp.Or(map[string]string{"maintain": "write", "triage": "read"}[role], role)
	return answer{status: http.StatusOK, body: fields{"permission": level, "role_name": role}}
}

// AddToEvent lays top-level fields over the event's payload.
func (j *Job) AddToEvent(added map[string]any) *Job {
	var payload fields
	j.files.must(json.Unmarshal([]byte(j.files.Read("GITHUB_EVENT_PATH")), &payload))
	maps.Copy(payload, added)
	data, err := json.Marshal(payload)
	j.files.must(err)
	j.files.Write("GITHUB_EVENT_PATH", string(data))
	return j
}

// StartReviewJob starts the job for a review that was just submitted or dismissed.
func (s *Server) StartReviewJob(stance *Stance) *Job {
	action := "submitted"
	if stance.State == "DISMISSED" {
		action = "dismissed"
	}
	return s.StartJob("pull_request_review").AddToEvent(fields{"action": action, "review": stance})
}

// StartCommentJob adds a comment and starts its job. The event does not name the head.
func (s *Server) StartCommentJob(login, body string) *Job {
	comment := fields{"id": s.Comment(login, body).ID, "user": User{login}, "body": body, "created_at": s.tick(), "author_association": "MEMBER"}
	return s.StartJob("issue_comment").AddToEvent(fields{
		"action": "created", "comment": comment, "issue": fields{"number": Number, "pull_request": fields{}}, "number": nil, "pull_request": nil,
	})
}

// StartEditJob has someone give a comment another body, as a tick of a checkbox does, and starts the job for that.
func (s *Server) StartEditJob(login string, c *IssueComment, body string) *Job {
	changes := fields{"body": fields{"from": c.Body}}
	c.Body = body
	return s.StartJob("issue_comment").AddToEvent(fields{
		"action": "edited", "changes": changes, "sender": User{login}, "comment": fields{"id": c.ID, "user": c.User, "body": body, "updated_at": s.tick()},
		"issue": fields{"number": Number, "pull_request": fields{}}, "number": nil, "pull_request": nil,
	})
}

// StartFollowingJob starts the workflow_run job that follows the head's run on an event. As for a fork, it lists no pull request.
func (s *Server) StartFollowingJob(event string) *Job {
	run := fields{"event": event, "head_sha": s.Head(), "head_branch": branch, "head_repository": repository(s.headRepository()), "pull_requests": []fields{}}
	return s.StartJob("workflow_run").AddToEvent(fields{"action": "completed", "workflow_run": run, "number": nil, "pull_request": nil})
}
