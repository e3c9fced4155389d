package remote_test

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/remote"
	"github.com/rbacbot/rbacbot/internal/remote/repotest"
)

const megabyte = 1 << 20

func serve(t *testing.T, start func(http.Handler) *httptest.Server) (*repotest.Repository, *repotest.Entry) {
	t.Helper()
	r := repotest.NewRepository(t, start)
	return r, r.Add("db", "1.0.0", repotest.Pack(t, "db", "1.0.0", nil))
}

func fetch(t *testing.T, repository, version string) object.Archive {
	t.Helper()
	client := remote.New(megabyte)
	client.IndexBytes = 2 * megabyte
	return client.Fetch(t.Context(), object.RemoteChart{Repository: repository, Name: "db", Version: version})
}

func wantVersion(t *testing.T, got object.Archive, version string) {
	t.Helper()
	data, _ := os.ReadFile(got.Path)
	if got.Problem != "" || got.Version != version || !bytes.Equal(data, repotest.Pack(t, "db", version, nil)) {
		t.Errorf("got %+v, want the archive of %s", got, version)
	}
}

func wantProblem(t *testing.T, got object.Archive, text string) {
	t.Helper()
	if got.Path != "" || !strings.Contains(got.Problem, text) {
		t.Errorf("got %+v, want the problem %q", got, text)
	}
}

func write(t *testing.T, name string, data []byte) string {
	t.Helper()
	if err := os.WriteFile(name, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func addToHelm(t *testing.T, address, settings string) {
	t.Helper()
	t.Setenv("HELM_REPOSITORY_CONFIG", write(t, filepath.Join(t.TempDir(), "repositories.yaml"), fmt.Appendf(nil, "repositories: [{name: ours, url: %q, %s}]", address, settings)))
}

func TestVersionsAreChosenAsHelmDoes(t *testing.T) {
	repotest.Isolate(t)
	r, _ := serve(t, httptest.NewServer)
	for _, version := range []string{"1.10.0", "1.9.0", "3.0.0-rc.1", "v2.0.0"} {
		r.Add("db", version, repotest.Pack(t, "db", version, nil))
	}
	for asked, want := range map[string]string{"1.9.0": "1.9.0", "^1": "1.10.0", "1.9": "1.9.0", "": "v2.0.0", "2.0.0": "v2.0.0", ">=3.0.0-0": "3.0.0-rc.1"} {
		wantVersion(t, fetch(t, r.URL+"/", asked), want)
	}
	wantProblem(t, fetch(t, r.URL, "4.0.0"), "has no such version")
}

func TestTheCache(t *testing.T) {
	repotest.Isolate(t)
	r, _ := serve(t, httptest.NewServer)
	first := fetch(t, r.URL, "1.0.0")
	for _, step := range []struct {
		version  string
		damaged  bool
		requests int
	}{{"1.0.0", false, 0}, {"1.x", false, 1}, {"1.0.0", true, 2}, {"1.0.0", false, 0}} {
		if r.Requests(); step.damaged {
			write(t, first.Path, repotest.Pack(t, "db", "6.6.6", nil))
		}
		wantVersion(t, fetch(t, r.URL, step.version), "1.0.0")
		if got := len(r.Requests()); got != step.requests {
			t.Errorf("%+v made %d requests", step, got)
		}
	}
	r.Add("db", "1.1.0", repotest.Pack(t, "db", "1.1.0", nil))
	wantVersion(t, fetch(t, r.URL, "1.x"), "1.1.0")

	other := repotest.NewRepository(t, httptest.NewServer)
	wantProblem(t, fetch(t, other.URL, "1.0.0"), "has no such version")

	t.Setenv("RBACBOT_CACHE", first.Path)
	wantProblem(t, fetch(t, r.URL, "1.0.0"), "set `RBACBOT_CACHE`")
}

func TestFailuresNameTheirCause(t *testing.T) {
	answer := func(suffix string, handle http.HandlerFunc) func(*repotest.Repository, *repotest.Entry) {
		return func(r *repotest.Repository, _ *repotest.Entry) {
			r.Intercept = func(w http.ResponseWriter, request *http.Request) bool {
				matches := strings.HasSuffix(request.URL.Path, suffix)
				if matches {
					handle(w, request)
				}
				return matches
			}
		}
	}
	endless := func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<16))
		}
	}
	for want, arrange := range map[string]func(*repotest.Repository, *repotest.Entry){
		"does not have the digest": func(_ *repotest.Repository, e *repotest.Entry) { e.Digest = strings.Repeat("0", 64) },
		"lacks a digest":           func(_ *repotest.Repository, e *repotest.Entry) { e.Digest = "" },
		"Helm cannot load the archive": func(r *repotest.Repository, e *repotest.Entry) {
			*e = *r.Add("db", "1.0.0", []byte("no archive"))
		},
		"more than the limit of 1 MB": answer(".tgz", endless),
		"more than the limit of 2 MB": answer("index.yaml", endless),
		"has no valid `index.yaml`":   answer("index.yaml", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }),
		"answered 404 Not Found":      answer(".tgz", http.NotFound),
		"could not be reached":        answer("", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
	} {
		t.Run(want, func(t *testing.T) {
			repotest.Isolate(t)
			r, entry := serve(t, httptest.NewServer)
			arrange(r, entry)
			got := fetch(t, r.URL, "1.0.0")
			wantProblem(t, got, want)
			if again := fetch(t, r.URL, "1.0.0"); again != got {
				t.Errorf("first %+v, then %+v", got, again)
			}
			if kept, _ := os.ReadDir(os.Getenv("RBACBOT_CACHE")); len(kept) > 0 {
				t.Errorf("the cache holds %v", kept)
			}
		})
	}
}

func TestAStalledServerIsGivenUp(t *testing.T) {
	repotest.Isolate(t)
	r, _ := serve(t, httptest.NewServer)
	r.Intercept = func(w http.ResponseWriter, request *http.Request) bool {
		_ = http.NewResponseController(w).Flush()
		<-request.Context().Done()
		return true
	}
	client := remote.New(megabyte)
	client.Timeout = 50 * time.Millisecond
	for _, repository := range []string{r.URL, strings.Replace(r.URL, "http", "oci", 1)} {
		wantProblem(t, client.Fetch(t.Context(), object.RemoteChart{Repository: repository, Name: "db", Version: "1.x"}), "did not finish within 50ms")
	}
}

func TestCredentialsStayWithTheirHost(t *testing.T) {
	for _, way := range []string{"redirect", "index entry"} {
		t.Run(way, func(t *testing.T) {
			repotest.Isolate(t)
			for _, name := range []string{"GITHUB_TOKEN", "GH_TOKEN", "INPUT_TOKEN"} {
				t.Setenv(name, "the-token")
			}
			own, entry := serve(t, httptest.NewServer)
			other, _ := serve(t, httptest.NewServer)
			if way == "index entry" {
				entry.URLs[0] = other.URL + "/" + entry.URLs[0]
			}
			own.Intercept = func(w http.ResponseWriter, request *http.Request) bool {
				if user, password, _ := request.BasicAuth(); user != "user" || password != "password" {
					w.WriteHeader(http.StatusUnauthorized)
				} else if strings.HasSuffix(request.URL.Path, ".tgz") {
					http.Redirect(w, request, other.URL+request.URL.Path, http.StatusFound)
				} else {
					return false
				}
				return true
			}
			wantProblem(t, fetch(t, own.URL, "1.0.0"), "answered 401 Unauthorized; give its credentials to `helm repo add`")
			wantProblem(t, fetch(t, "@ours", "1.0.0"), "run `helm repo add` first")
			anonymous := own.Requests()

			addToHelm(t, own.URL+"/", "username: user, password: password, pass_credentials_all: true")
			wantVersion(t, fetch(t, own.URL, "1.0.0"), "1.0.0")
			wantVersion(t, fetch(t, "@ours", "1.0.0"), "1.0.0")
			if anonymous = append(anonymous, other.Requests()...); len(anonymous) != 2 {
				t.Errorf("%d requests without credentials, want one to each host", len(anonymous))
			}
			for _, request := range anonymous {
				if request.Header.Get("Authorization") != "" || strings.Contains(fmt.Sprint(request.URL, request.Header), "the-token") {
					t.Errorf("%s got %v", request.URL, request.Header)
				}
			}
		})
	}
}

func TestTLS(t *testing.T) {
	repotest.Isolate(t)
	r, _ := serve(t, httptest.NewTLSServer)
	wantProblem(t, fetch(t, r.URL, "1.0.0"), "has a certificate that is not trusted")

	authority := write(t, filepath.Join(t.TempDir(), "ca.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.Certificate().Raw}))
	addToHelm(t, r.URL, "caFile: "+authority)
	wantVersion(t, fetch(t, r.URL, "1.0.0"), "1.0.0")

	plain, _ := serve(t, httptest.NewServer)
	r.Intercept = func(w http.ResponseWriter, request *http.Request) bool {
		http.Redirect(w, request, plain.URL+request.URL.Path, http.StatusFound)
		return true
	}
	wantProblem(t, fetch(t, r.URL, "1.x"), "redirects from https to plain http")
}

func TestAddresses(t *testing.T) {
	repotest.Isolate(t)
	wantProblem(t, fetch(t, "s3://bucket/charts", "1.0.0"), "Helm's plugins are not run")
	r, _ := serve(t, httptest.NewServer)
	if got := fetch(t, strings.Replace(r.URL, "://", "://user:hidden@", 1)+"?key=hidden", "9.0.0"); got.Problem == "" || strings.Contains(got.Problem, "hidden") {
		t.Errorf("got %+v", got)
	}
	r.Requests()
	for _, name := range []string{"../db", "db?x=", "db@sha256:0", "db#"} {
		chart := object.RemoteChart{Repository: strings.Replace(r.URL, "http", "oci", 1) + "/ours", Name: name, Version: "1.0.0"}
		if got := remote.New(megabyte).Fetch(t.Context(), chart); got.Problem == "" || len(r.Requests()) > 0 {
			t.Errorf("%q was asked for: %+v", name, got)
		}
	}

	const allowed = "https://charts.example.com/team/"
	for repository, want := range map[string]bool{
		"https://CHARTS.example.com/team":              true,
		"https://charts.example.com/team/stable/":      true,
		"https://charts.example.com/team-b":            false,
		"https://charts.example.com/team/../b":         false,
		"https://charts.example.com/team/%2e%2e/b":     false,
		"https://charts.example.com/team/..;/b":        false,
		"http://charts.example.com/team":               false,
		"https://charts.example.com:8443/team":         false,
		"https://charts.example.com.example.org/team":  false,
		"https://charts.example.com@example.org/team/": false,
	} {
		if remote.Within(repository, allowed) != want {
			t.Errorf("%s within %s: want %v", repository, allowed, want)
		}
	}
}
