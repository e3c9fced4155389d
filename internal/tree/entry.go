package tree

import (
	"bytes"
	"io/fs"
	"strings"
	"time"
)

// entry is a name in a folder. It serves as fs.DirEntry and fs.FileInfo.
type entry struct {
	name string
	mode fs.FileMode
	id   string // git's, of the content or the folder, where that is known

	store     *store // that has the id
	submodule bool   // a folder whose id is a commit of another repository
}

func byName(a, b entry) int { return strings.Compare(a.name, b.name) }

func (e entry) isLink() bool { return e.mode&fs.ModeSymlink != 0 }

func (e entry) Name() string               { return e.name }
func (e entry) IsDir() bool                { return e.mode.IsDir() }
func (e entry) Type() fs.FileMode          { return e.mode.Type() }
func (e entry) Mode() fs.FileMode          { return e.mode }
func (e entry) Info() (fs.FileInfo, error) { return e, nil }
func (entry) Size() int64                  { return 0 }
func (entry) ModTime() time.Time           { return time.Time{} }
func (entry) Sys() any                     { return nil }

type file struct {
	*bytes.Reader
	info entry
}

func (f file) Stat() (fs.FileInfo, error) { return f.info, nil }
func (file) Close() error                 { return nil }
