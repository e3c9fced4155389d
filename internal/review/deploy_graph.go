package review

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/gitops"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// graphs is what base and head deploy. In a lint, the base deploys nothing.
type graphs struct {
	base, head *gitops.Graph
	options    gitops.Options
	paired     [][2]*gitops.Deployment // nil until needed
}

func (g *graphs) pairs() [][2]*gitops.Deployment {
	if g.paired == nil {
		g.paired = gitops.Pair(g.base, g.head)
	}
	return g.paired
}

// graphs follows the roots of both sides, once. That renders, so it belongs in a worker.
func (w *workspace) graphs(p pair) *graphs {
	base, head := w.layouts()
	if head.deployed == nil {
		g := &graphs{options: w.gitopsOptions(p.Origin)}
		g.options.Mentions = w.rootMentions()
		g.base, g.head = gitops.Discover(base.files, g.options), gitops.Discover(w.head, g.options)
		head.deployed = g
	}
	clear(head.deployed.options.Session.Archives) // or a job would see those of whichever this worker did before
	maps.Copy(head.deployed.options.Session.Archives, p.archives())
	return head.deployed
}

func (w *workspace) gitopsOptions(o origin) gitops.Options {
	session := helm.NewSession()
	session.Step, session.Changed, session.Archives = w.announce, w.changedLine, map[object.RemoteChart]object.Archive{}
	options := gitops.Options{
		URLs: slices.Clone(w.config.GitOps.RepoURLs), Session: session,
		Ignores: func(name string) bool { return w.config.GitOps.Ignores(name) || w.config.Excludes(name) },
	}
	url, branch := o.URL, o.Branch
	if url == "" && w.repository != nil {
		url = w.repository.OriginURL(context.Background())
	}
	if url != "" {
		options.URLs = append(options.URLs, url)
	}
	if options.Branches = []string{branch}; branch == "" {
		// On the command line the base may be any revision, so the default branch counts too.
		options.Branches = []string{"main", "master"}
		if w.repository != nil {
			options.Branches = append(options.Branches, w.repository.OriginBranch(context.Background()), o.Base)
		}
	}
	for i, name := range options.Branches {
		options.Branches[i] = strings.TrimPrefix(name, "origin/")
	}
	return options
}

// origin says which repository this is, and where the change goes, as far as the caller knows.
type origin struct{ URL, Branch, Base string }

// rootMentions lists the files of either side that hold one of the words of GitOps.
func (w *workspace) rootMentions() []string {
	var found, unsearched []string
	var err error
	if w.baseID != "" {
		found, err = w.repository.Grep(context.Background(), w.baseID, gitops.Words, mentionable)
		unsearched = w.diff.Files
	}
	if w.baseID == "" || err != nil {
		unsearched = w.mentionableFiles("", math.MaxInt)
	}
	return slices.Compact(slices.Sorted(slices.Values(append(found, mentionsAmong(w.head, unsearched)...))))
}

func mentionsAmong(files *tree.Tree, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		if !slices.Contains(mentionable, path.Ext(name)) {
			return true
		}
		data, _ := files.ReadFile(name) // a file that this tree lacks holds nothing
		return !slices.ContainsFunc(gitops.Words, func(word string) bool { return bytes.Contains(data, []byte(word)) })
	})
}

// Charts of Argo CD and Flux name these groups and kinds too, in rules and CRDs, but not as an object's own.
var (
	rootVersion = scan{[]string{"argoproj.io/v1", ".toolkit.fluxcd.io/v"}, regexp.MustCompile(`^[^#]*apiVersion["']?\s*:\s*["']?(argoproj\.io|(kustomize|helm)\.toolkit\.fluxcd\.io)/`)}
	rootKind    = scan{[]string{"Application", "Kustomization", "HelmRelease"}, regexp.MustCompile(`^[^#]*kind["']?\s*:\s*["']?(Application(Set)?|Kustomization|HelmRelease)\b`)}
)

// hasRoots reports, from text alone, whether either side may define an Application, a Flux Kustomization or a HelmRelease.
func (w *workspace) hasRoots() bool {
	base, head := w.layouts()
	return slices.ContainsFunc(w.rootMentions(), func(name string) bool {
		defines := func(l *layout) bool { return rootVersion.finds(l.files, name) && rootKind.finds(l.files, name) }
		return !w.config.GitOps.Ignores(name) && !w.config.Excludes(name) && (defines(head) || (w.diff != nil && w.diff.Touches(name) && defines(base)))
	})
}

// mayRedeploy is false for a change that is only prose, pictures or program text, in folders that stay.
func (w *workspace) mayRedeploy() bool {
	return w.diff == nil || slices.ContainsFunc(w.diff.Files, func(name string) bool {
		stays := func(files *tree.Tree) bool { _, err := fs.Stat(files, path.Dir(name)); return err == nil }
		return !slices.Contains(inertExtensions, path.Ext(name)) || !stays(w.base) || !stays(w.head)
	})
}

var inertExtensions = strings.Fields(".md .rst .adoc .png .jpg .svg .go .py .js .ts .java .rs .c .h .css .html .sh .sum .mod")
