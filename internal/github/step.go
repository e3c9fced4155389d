package github

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
)

// stepKind marks the second line of a summary or an inline comment: <!-- rbacbot:v1 step PLACE CONFIG PATH... -->.
const stepKind = "step"

const (
	unset        = "."  // in a marker: the default configuration, or the whole repository
	abridged     = "…"  // starts the digest that stands for the paths beyond maxPathBytes
	maxPathBytes = 1000 // of the room that view.MaxBody leaves
)

// Step tells one step of the Action from the others on a pull request.
type Step struct {
	Place  string   // a digest of where it stands in the workflows
	Config string   // its input
	Paths  []string // its input
}

// Digest is short, and differs if one of the words does.
func Digest(words ...string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(strings.Join(words, "\x00"))))
}

// normal spells the same inputs in the same way, and short enough for a marker.
func (s Step) normal() Step {
	paths := []string{unset}
	if len(s.Paths) > 0 {
		paths = nil
		for _, name := range s.Paths {
			paths = append(paths, path.Clean(name))
		}
		paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	}
	size := 0
	for i, name := range paths {
		if size += len(url.QueryEscape(name)) + 1; size > maxPathBytes {
			paths = append(paths[:i:i], abridged+Digest(paths[i:]...))
			break
		}
	}
	return Step{s.Place, path.Clean(s.Config), paths}
}

// scope is equal for steps that make the same review.
func (s Step) scope() string { return Digest(append([]string{s.Config}, s.Paths...)...) }

func (s Step) isAbridged() bool {
	return slices.ContainsFunc(s.Paths, func(name string) bool { return strings.HasPrefix(name, abridged) })
}

// reaches reports whether a file or folder is at, below or around one of the paths.
func (s Step) reaches(name string) bool {
	within := func(inner, outer string) bool { return outer == unset || strings.HasPrefix(inner+"/", outer+"/") }
	return slices.ContainsFunc(s.Paths, func(own string) bool { return within(name, own) || within(own, name) })
}

// owns reports whether this step keeps a comment that another run has signed. The place alone would not do: a fork
// is reviewed from another workflow, and a workflow can be called twice. Nor would the paths, which a job may compute.
func (s Step) owns(signer Step) bool {
	return signer.Paths == nil || signer.scope() == s.scope() ||
		(signer.Place == s.Place && signer.Config == s.Config && slices.ContainsFunc(signer.Paths, s.reaches))
}

// sign puts the step's line below a body's marker.
func (s Step) sign(body string) *string {
	marker, text, _ := strings.Cut(body, "\n")
	return new(marker + "\n" + marked(text, stepKind, append([]string{s.Place, s.Config}, s.Paths...)...))
}

// unsign takes that line out again. Without one, the step is zero, and any step may adopt the comment.
func unsign(body string) (string, Step) {
	marker, rest, _ := strings.Cut(body, "\n")
	words, _ := readMarker(rest, stepKind)
	if len(words) < 3 {
		return body, Step{}
	}
	_, text, _ := strings.Cut(rest, "\n")
	return marker + "\n" + text, Step{words[0], words[1], words[2:]}
}

// Signer returns the step that wrote a summary, if its marker has the inputs in full.
func Signer(summary string) (Step, bool) {
	_, s := unsign(summary)
	known := s.Paths != nil && !s.isAbridged()
	if s.Config == unset {
		s.Config = ""
	}
	return s, known
}
