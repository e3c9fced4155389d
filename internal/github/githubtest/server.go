// Package githubtest plays GitHub for tests: one real git repository, served over HTTP, with one
// pull request. It refuses what GitHub refuses, and shares no code with the client that it judges.
package githubtest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// What a client needs to know of the server.
const (
	Repository = "acme/shop"
	Number     = 7
	Token      = "ghs_token-of-the-test-server"
	Bot        = "github-actions[bot]"
)

// Server is the repository and its pull request. The repository starts on main;
// OpenPullRequest starts the branch. Use the fields only between runs of a client: see Handover.
type Server struct {
	*Repo
	URL string

	Login    string // the token's account
	ReadOnly bool   // the token may not write, as in a fork's run

	CanResolve bool // the token has `contents: write`, which resolving a thread takes
	NoGraphQL  bool // the server has REST alone

	// Reject picks inline comments to answer with 422, as GitHub does for reasons that it does not give.
	Reject func(ReviewComment) bool

	// Intercept sees each API request first, and may answer in its own way. serve gives the usual answer.
	Intercept func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc)

	Requests       []string // "METHOD path" of each API request; a GraphQL mutation is "POST /api/graphql mutation"
	Reviews        []Review
	ReviewComments []*ReviewComment
	IssueComments  []*IssueComment
	Checks         []Check
	Gate

	mutex   sync.Mutex
	lastID  int
	diffs   map[string]string // by git's arguments
	baseRef string            // the target, if not main
	baseSHA string            // main when the pull request was opened, which is what its events go on saying
}

// New starts a server on the loopback interface. Its addresses have Enterprise Server's form.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{Repo: newRepo(t), Login: Bot, diffs: map[string]string{}}
	api := http.NewServeMux()
	for pattern, handle := range s.withGateRoutes(s.routes()) {
		method, path, _ := strings.Cut(pattern, " ")
		api.HandleFunc(method+" /api/v3/repos/"+Repository+path, s.endpoint(handle))
	}
	api.HandleFunc("POST /api/graphql", s.endpoint(s.withTimeline(s.graphQL)))
	api.HandleFunc("GET /api/v3/user", s.endpoint(s.getUser))
	mux := http.NewServeMux()
	mux.HandleFunc("/"+Repository+"/", s.serveGit)
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.Requests = append(s.Requests, describe(r))
		if s.Intercept != nil {
			s.Intercept(w, r, api.ServeHTTP)
		} else {
			api.ServeHTTP(w, r)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Handover passes the fields between the test and the server. Call it before and after a run of a client:
// a client that is another process, or whose request got no answer, does not order the two sides.
func (s *Server) Handover() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
}

func describe(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	text := r.Method + " " + strings.TrimPrefix(r.URL.Path, "/api/v3/repos/"+Repository)
	if bytes.HasPrefix(body, []byte(`{"query":"mutation`)) {
		text += " mutation"
	}
	return text
}

// Writes returns the requests that asked for a change since the last call, and forgets all requests.
func (s *Server) Writes() []string {
	writes := slices.DeleteFunc(s.Requests, func(r string) bool { return strings.HasPrefix(r, "GET ") || r == "POST /api/graphql" })
	s.Requests = nil
	return writes
}

// Fail makes every request whose "METHOD path" contains the text answer with that status.
func (s *Server) Fail(text string, status int) {
	s.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if strings.Contains(s.Requests[len(s.Requests)-1], text) {
			refusal(status, http.StatusText(status)).write(w)
		} else {
			serve(w, r)
		}
	}
}

type request struct {
	*http.Request
	body []byte
}

type answer struct {
	status int
	body   any
	next   string // the address of a list's next page
}

type fields = map[string]any

func refusal(status int, message string) answer {
	return answer{status: status, body: fields{"message": message}}
}

var forbidden = refusal(http.StatusForbidden, "Resource not accessible by integration")

func invalid(reason string) answer {
	return answer{status: http.StatusUnprocessableEntity, body: fields{"message": "Unprocessable Entity", "errors": []string{reason}}}
}

func (a answer) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	if a.next != "" {
		w.Header().Set("Link", fmt.Sprintf(`<%s>; rel="next"`, a.next))
	}
	w.WriteHeader(a.status)
	_ = json.NewEncoder(w).Encode(a.body) // fails only if the client has left
}

func (s *Server) endpoint(handle func(request) answer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		var a answer
		switch {
		case r.Header.Get("Authorization") != "Bearer "+Token:
			a = refusal(http.StatusUnauthorized, "Bad credentials")
		case s.ReadOnly && r.Method != http.MethodGet && r.URL.Path != "/api/graphql":
			a = forbidden
		case r.Method != http.MethodGet && r.Method != http.MethodDelete && !json.Valid(body):
			a = refusal(http.StatusBadRequest, "Problems parsing JSON")
		default:
			a = handle(request{r, body})
		}
		if err := conform(request{r, body}, a); err != nil {
			s.t.Errorf("%s %s departs from GitHub's description: %v", r.Method, r.URL, err)
		}
		a.write(w)
	}
}

// decode reads a request's body. A field of the wrong type fails the test.
func (s *Server) decode(r request, into any) {
	if err := json.Unmarshal(r.body, into); err != nil {
		s.t.Errorf("%s %s: %v", r.Method, r.URL, err)
	}
}

// paged answers with one page of a list: 30 items, or up to 100 on request.
func paged[T any](r request, items []T) answer {
	query := r.URL.Query()
	page, _ := strconv.Atoi(query.Get("page"))
	size, _ := strconv.Atoi(query.Get("per_page"))
	if page, size = max(page, 1), min(size, 100); size == 0 {
		size = 30
	}
	start, end := min((page-1)*size, len(items)), min(page*size, len(items))
	a := answer{status: http.StatusOK, body: append([]T{}, items[start:end]...)}
	if end < len(items) {
		query.Set("page", strconv.Itoa(page+1))
		a.next = "http://" + r.Host + r.URL.Path + "?" + query.Encode()
	}
	return a
}

// gitCredentials is the header that git must send, exactly once.
var gitCredentials = "Basic " + base64.StdEncoding.EncodeToString([]byte("x-access-token:"+Token))

func (s *Server) serveGit(w http.ResponseWriter, r *http.Request) {
	if !slices.Equal(r.Header.Values("Authorization"), []string{gitCredentials}) {
		http.Error(w, "one Authorization header with the token is required", http.StatusForbidden)
		return
	}
	git, _ := exec.LookPath("git")
	backend := cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Root: "/" + Repository,
		Env: []string{"GIT_PROJECT_ROOT=" + filepath.Join(s.Dir, ".git"), "GIT_HTTP_EXPORT_ALL=1"},
	}
	backend.ServeHTTP(w, r)
}
