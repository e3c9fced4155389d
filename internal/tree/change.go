package tree

import (
	"github.com/rbacbot/rbacbot/internal/object"
)

// Change is the trees of a run. A lint has no base and no diff.
type Change struct {
	Root       string      // on disk
	Repository *Repository // nil outside one
	Paths      []string    // the part of the trees that is under review

	Base, Head     *Tree
	Target         *Tree // the branch that the change goes to; the base, unless the request says otherwise
	BaseID, HeadID string
	Diff           *Diff
	Edits          map[string][]byte // the files of head that exist only in memory, by path
}

// Close stops the repository's git process.
func (c *Change) Close() {
	if c.Repository != nil {
		c.Repository.Close()
	}
}

// Err says why a file or folder of the trees could not be read, if there was one. No result stands then.
func (c *Change) Err() error { return c.Head.Err() }

// Trees returns base and head.
func (c *Change) Trees() *object.Sides[*Tree] {
	return &object.Sides[*Tree]{Base: c.Base, Head: c.Head}
}

// WithHead returns the change that leads to another head.
func (c *Change) WithHead(head *Tree) *Change {
	edited := *c
	if edited.Head = head; c.Diff != nil {
		edited.Diff = Compare(c.Base, head)
	}
	return &edited
}

// WithEdits returns the change with those files laid over its head.
func (c *Change) WithEdits(files map[string][]byte) *Change {
	edited := c.WithHead(c.Head.With(files))
	edited.Edits = files
	return edited
}

// ChangesFile reports whether the change alters a file, or the one that it links to.
func (c *Change) ChangesFile(name string) bool {
	resolved, _ := c.Head.Resolve(name)
	return c.Diff.Touches(name) || c.Diff.Touches(resolved)
}
