package gitops

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm"
)

// Shared is the work that one tree spares another: a change leaves most of what finds roots as it was.
type Shared struct {
	roots *helm.Session     // renders charts for their roots: a selection needs a session of its own
	built map[string]Result // by all that decides a build, its files' contents included
}

// NewShared returns one that holds nothing.
func NewShared() *Shared { return &Shared{roots: helm.NewSession(), built: map[string]Result{}} }

// digest stands for the names and contents of some files.
func (d overlayTree) digest(names []string) string {
	hash := sha256.New()
	for _, name := range names {
		data, err := d.files.ReadFile(name)
		fmt.Fprintf(hash, "%q %d %v\n", name, len(data), err)
		hash.Write(data)
	}
	return string(hash.Sum(nil))
}

// buildKey returns what a kustomization's build depends on besides its root, and whether another tree can tell from that if it builds alike.
func (r *repository) buildKey(s *Source) (key string, complete bool) {
	c := r.contents(s)
	complete = s.artifact == nil
	var gaps []object.Gap
	for _, k := range c.parts {
		gaps = append(gaps, k.Gaps...)
		for _, chart := range k.Charts {
			if complete = false; chart.Remote != nil {
				key += fmt.Sprint(r.options.Session.Archives[*chart.Remote])
			}
		}
	}
	if !complete {
		return key + fmt.Sprint(len(r.options.Session.Archives)), false // a local chart's dependencies may have arrived
	}
	return fmt.Sprint(c.digest(c.names), c.resources, slices.Sorted(maps.Keys(c.reads)), gaps), true
}

// chartDigest stands for all files of a chart.
func (r *repository) chartDigest(dir string) string {
	if r.chartDigests[dir] == "" {
		var names []string
		for _, folder := range r.chartFolders(dir) {
			r.walkNames(folder, func(name string) { names = append(names, name) })
		}
		r.chartDigests[dir] = r.digest(names)
	}
	return r.chartDigests[dir]
}
