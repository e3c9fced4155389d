// Package review is the pipeline from two trees to a report. It holds no token and publishes nothing.
package review

import (
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// Options says what to review.
type Options struct {
	Dir   string   // a folder in the repository; Paths are relative to it
	Paths []string // only the units at, below or around these; none means all

	// Base and Head are revisions. An empty Base is the default branch, an empty Head the working directory.
	Base, Head string

	// ExactBase takes Base as the merge base, which a shallow clone could not work out.
	ExactBase bool

	// ConfigFile replaces .rbacbot.yaml. With ConfigFromBase it is a repository
	// path, read from the base; otherwise it is a file on disk.
	ConfigFile     string
	ConfigFromBase bool

	// Target is the commit that ConfigFromBase reads, if not the merge base: an
	// author chooses where a branch starts, and could choose a laxer past.
	Target string

	// AccessTable has a lint say who may use each module's CRDs. It takes reading them all, so only the forms that show it ask.
	AccessTable bool

	// Export is a file of `kubectl get -o yaml`, which a lint then checks in place of the units.
	Export string

	// Offline keeps remote charts from being fetched.
	Offline bool

	// URL and Branch say which repository this is, and to which branch the change goes. Left empty, git is asked.
	URL, Branch string

	// Isolated has units rendered in worker processes of this program, which must call Serve
	// for worker.Command. Without it they render in the caller's process, with no limits.
	Isolated bool

	FailOn report.Level
	Shard  report.Shard

	// Progress, if set, is called as each unit is done, one call at a time.
	Progress func(Progress) `json:"-"`

	// ShownDiff, if set, is given the part of the diff that the report's comments could go on.
	ShownDiff *tree.ShownDiff `json:"-"`

	// These move the defaults that variants start from, as in Helm.
	ValueFiles []string
	Set        []string
	Namespace  string
}
