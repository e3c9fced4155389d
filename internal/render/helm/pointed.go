package helm

import (
	"path"
	"regexp"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// leavesOut reports whether a part of a chart is a submodule or a file of Git LFS that is not at hand, and notes its gap.
// Nothing renders without the values, so reading them reports it.
func (c *collector) leavesOut(name, source string, isDir bool) bool {
	reason := c.files.Unseen(source)
	if reason == nil || name == "values.yaml" {
		return false
	}
	if isDir || tree.MayFeedObjects(source) {
		c.gaps = append(c.gaps, object.Gap{Origin: object.Origin{File: source, Line: 1}, Kind: object.UnseenSource, Reason: object.Quote(source) + " " + reason.Error()})
	}
	if path.Base(path.Dir(name)) == "charts" && (isDir || path.Ext(name) == ".tgz") {
		c.missing = append(c.missing, dependencyName(path.Base(name)))
	}
	return true
}

// dependencyName takes the version, which Helm adds, from the name of an archive.
func dependencyName(file string) string {
	name, isArchive := strings.CutSuffix(file, ".tgz")
	if version := archiveVersion.FindStringIndex(name); isArchive && version != nil {
		return name[:version[0]]
	}
	return name
}

var archiveVersion = regexp.MustCompile(`-v?\d+\.\d+`)
