// Package repotest serves charts to tests, on loopback.
package repotest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
)

// Isolate gives a test an empty cache and none of the user's credentials.
func Isolate(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"RBACBOT_CACHE", "HELM_CONFIG_HOME", "HELM_CACHE_HOME", "DOCKER_CONFIG"} {
		t.Setenv(name, filepath.Join(dir, name))
	}
	for _, name := range []string{"RBACBOT_OFFLINE", "HELM_REPOSITORY_CONFIG", "HELM_REPOSITORY_CACHE", "HELM_REGISTRY_CONFIG"} {
		t.Setenv(name, "") // restores it afterwards
		_ = os.Unsetenv(name)
	}
}

// Pack returns the archive of a chart. Unless the files have a Chart.yaml, it gets a plain one.
func Pack(t testing.TB, name, version string, files map[string]string) []byte {
	t.Helper()
	all := fstest.MapFS{name + "/Chart.yaml": {Data: fmt.Appendf(nil, "apiVersion: v2\nname: %s\nversion: %s\n", name, version)}}
	for file, text := range files {
		all[name+"/"+file] = &fstest.MapFile{Data: []byte(text)}
	}
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	w := tar.NewWriter(zipped)
	if w.AddFS(all) != nil || w.Close() != nil || zipped.Close() != nil {
		t.Fatal("cannot pack " + name)
	}
	return archive.Bytes()
}

// Entry is a chart's version in an index.
type Entry struct {
	Name    string   `json:"name"`
	Version string   `json:"version"`
	Digest  string   `json:"digest"`
	URLs    []string `json:"urls"`
}

// Repository is a chart repository. Change it only while nothing fetches from it.
type Repository struct {
	*httptest.Server

	// Intercept, if set, sees each request first, and reports whether it has answered.
	Intercept func(http.ResponseWriter, *http.Request) bool

	mutex    sync.Mutex
	entries  map[string][]*Entry
	archives map[string][]byte
	requests []*http.Request
}

// NewRepository starts an empty repository with httptest.NewServer or httptest.NewTLSServer.
func NewRepository(t testing.TB, start func(http.Handler) *httptest.Server) *Repository {
	r := &Repository{entries: map[string][]*Entry{}, archives: map[string][]byte{}}
	r.Server = start(r)
	t.Cleanup(r.Close)
	return r
}

// Add publishes an archive as NAME-VERSION.tgz.
func (r *Repository) Add(name, version string, archive []byte) *Entry {
	entry := &Entry{Name: name, Version: version, Digest: fmt.Sprintf("%x", sha256.Sum256(archive)), URLs: []string{name + "-" + version + ".tgz"}}
	r.entries[name], r.archives[entry.URLs[0]] = append(r.entries[name], entry), archive
	return entry
}

// Requests returns those that came since the last call.
func (r *Repository) Requests() []*http.Request {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}

// Downloads returns the archives that were asked for since the last call, sorted.
func (r *Repository) Downloads() []string {
	names := map[string]bool{}
	for _, request := range r.Requests() {
		if strings.HasSuffix(request.URL.Path, ".tgz") {
			names[request.URL.Path[1:]] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func (r *Repository) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mutex.Lock()
	r.requests = append(r.requests, request)
	r.mutex.Unlock()
	switch archive := r.archives[request.URL.Path[1:]]; {
	case r.Intercept != nil && r.Intercept(w, request):
	case request.URL.Path == "/index.yaml":
		_ = json.NewEncoder(w).Encode(map[string]any{"apiVersion": "v1", "entries": r.entries})
	case archive != nil:
		_, _ = w.Write(archive)
	default:
		http.NotFound(w, request)
	}
}
