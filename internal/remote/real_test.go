//go:build real

package remote_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/remote/repotest"
)

func TestRealHelmsIndexAndCredentials(t *testing.T) {
	repotest.Isolate(t)
	dir := t.TempDir()
	for _, version := range []string{"1.0.0", "1.2.0", "2.0.0"} {
		write(t, filepath.Join(dir, "db-"+version+".tgz"), repotest.Pack(t, "db", version, nil))
	}
	repotest.Helm(t, "repo", "index", dir)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if user, password, _ := request.BasicAuth(); user != "user" || password != "password" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.StripPrefix("/stable", http.FileServer(http.Dir(dir))).ServeHTTP(w, request)
	}))
	defer server.Close()
	repotest.Helm(t, "repo", "add", "ours", server.URL+"/stable", "--username", "user", "--password", "password")
	wantVersion(t, fetch(t, server.URL+"/stable", "^1"), "1.2.0")
}

func TestRealRegistry(t *testing.T) {
	repotest.Isolate(t)
	registry := repotest.StartRegistry(t)
	address := "oci://" + registry.Host + "/charts"
	wantProblem(t, fetch(t, address, "1.0.0"), "answered 401 Unauthorized; check the chart's name, and run `helm registry login`")

	t.Setenv("HELM_REGISTRY_CONFIG", filepath.Join(t.TempDir(), "config.json"))
	registry.Login(t)
	wantProblem(t, fetch(t, address, "1.x"), "has no such version")
	for _, version := range []string{"1.0.0", "1.1.0+build", "2.0.0", "3.0.0", "4.0.0"} {
		registry.Push(t, repotest.Pack(t, "db", version, nil))
	}
	for asked, want := range map[string]string{"1.0.0": "1.0.0", "^1": "1.1.0+build", "1.1.0+build": "1.1.0+build"} {
		wantVersion(t, fetch(t, address, asked), want)
	}
	wantProblem(t, fetch(t, address, "5.0.0"), "has no such version")

	pulled := repotest.Helm(t, "pull", address+"/db", "--version", "2.0.0", "--plain-http", "--destination", t.TempDir())
	digest := regexp.MustCompile(`sha256:\w+`).FindString(pulled)
	wantVersion(t, fetch(t, address, digest), "2.0.0")
	wantVersion(t, fetch(t, address, "2.0.0@"+digest), "2.0.0")
	wantVersion(t, fetch(t, address, "1.0.0@"+digest), "2.0.0") // the digest decides

	listing := repotest.NewRepository(t, httptest.NewServer)
	listing.Add("db", "3.0.0", repotest.Pack(t, "db", "3.0.0", nil)).URLs[0] = address + "/db:3.0.0"
	wantVersion(t, fetch(t, listing.URL, "3.0.0"), "3.0.0")

	archive := repotest.Pack(t, "db", "4.0.0", nil)
	blob := fmt.Sprintf("%x", sha256.Sum256(archive))
	write(t, filepath.Join(registry.Storage, "docker/registry/v2/blobs/sha256", blob[:2], blob, "data"), []byte(strings.Repeat("x", len(archive))))
	wantProblem(t, fetch(t, address, "4.0.0"), "does not have the digest")
}
