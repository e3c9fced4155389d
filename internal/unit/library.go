package unit

import (
	"bytes"
	"path"
	"runtime"
	"strings"
	"sync"
	"weak"

	"github.com/Masterminds/semver/v3"
	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/tree"
)

// Requirement is an entry of a chart's dependencies.
type Requirement struct {
	Name       string `json:"name"`
	Version    string `json:"version"`
	Repository string `json:"repository"`
}

// Source returns the folder that holds the source of what the chart in chartDir requires: the one that
// it names, or else the nearest library chart of that name in a version that fits, whatever the address.
func (r Requirement) Source(files *tree.Tree, chartDir string) (dir string, found bool) {
	if dir, isLocal := LocalDependency(chartDir, r.Repository); isLocal {
		return dir, true
	}
	for above := chartDir; ; above = path.Dir(above) {
		for _, l := range librariesOf(files) {
			if l.Name == r.Name && r.accepts(l.Version) && (above == "." || strings.HasPrefix(l.dir, above+"/")) && l.dir != chartDir {
				return l.dir, true
			}
		}
		if above == "." {
			return "", false
		}
	}
}

func (r Requirement) accepts(version string) bool {
	constraint, badConstraint := semver.NewConstraint(r.Version)
	parsed, badVersion := semver.NewVersion(version)
	return r.Version == "" || (badConstraint == nil && badVersion == nil && constraint.Check(parsed))
}

type library struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Type    string `json:"type"`
	dir     string
}

// libraries holds those of each tree that is in use: every chart of a repository asks for them.
var libraries sync.Map

func librariesOf(files *tree.Tree) []library {
	key := weak.Make(files)
	if known, listed := libraries.Load(key); listed {
		found, _ := known.([]library)
		return found
	}
	var manifests []string
	for _, dir := range Candidates(files, ".") {
		manifests = append(manifests, path.Join(dir, "Chart.yaml"))
	}
	files.Prefetch(manifests)
	var found []library
	for _, name := range manifests {
		l := library{dir: path.Dir(name)}
		data, _ := files.ReadFile(name) // a module may have none
		if bytes.Contains(data, []byte("library")) && yaml.Unmarshal(data, &l) == nil && l.Type == "library" {
			found = append(found, l)
		}
	}
	libraries.Store(key, found)
	runtime.AddCleanup(files, libraries.Delete, any(key))
	return found
}
