package tree

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// ErrUnseen matches the error for what git only points to, a submodule or a file in Git LFS, when its content is not at hand.
// Unlike a failure to read, it leaves a gap and the rest of the review stands.
var ErrUnseen = errors.New("its content is not at hand")

// unseen continues a sentence that starts with the path.
type unseen string

const (
	unseenSubmodule unseen = "comes from a submodule whose commit is not at hand, so it was not read; check out the submodule with its history"
	unseenLFS       unseen = "is in Git LFS and its content is not at hand, so it was not read; `git lfs fetch` for each commit brings it"
)

func (u unseen) Error() string      { return string(u) }
func (unseen) Is(target error) bool { return target == ErrUnseen }

// Unseen returns why the content at a path is not at hand, in words that follow its name, or else nil.
func (t *Tree) Unseen(name string) error {
	resolved, e, err := t.resolve(name, true)
	if err == nil && (e.IsDir() || t.ledger.seal(resolved) != nil || t.isInLFS(resolved)) {
		err = t.open(resolved, e)
	}
	if reason, found := errors.AsType[unseen](err); found {
		return reason
	}
	return nil
}

// UnseenBelow lists what is not at hand at or below a path, and may hold or feed objects.
func (t *Tree) UnseenBelow(root string) (found []Unseen) {
	// The ledger keeps what cannot be read.
	_ = fs.WalkDir(t, root, func(name string, _ fs.DirEntry, err error) error {
		if err != nil || MayFeedObjects(name) {
			if reason := t.Unseen(name); reason != nil {
				found = append(found, Unseen{Path: name, Reason: reason})
			}
		}
		return nil
	})
	return found
}

func (t *Tree) open(name string, e entry) (err error) {
	if e.IsDir() {
		_, err = t.list(name)
	} else {
		_, err = t.read(name, e)
	}
	return err
}

// seal returns the error of a path that lies at or below a sealed one.
func (l *ledger) seal(name string) error {
	for ; l.anySealed.Load() && name != "." && name != "/"; name = path.Dir(name) {
		if known, found := l.sealed.Load(name); found {
			err, _ := known.(error)
			return err
		}
	}
	return nil
}

// Unseen is a submodule or a file of Git LFS that is not at hand; in a Diff, on either side.
type Unseen struct {
	Path   string
	Reason error  // in words that follow the path
	Known  []byte // the content of a file's other side, if that is at hand
}

// hide closes a path in every tree of the repository: what one side alone showed would all count as gained, or as lost.
func (d *Diff) hide(u Unseen) {
	d.head.ledger.sealed.Store(u.Path, u.Reason)
	d.head.ledger.anySealed.Store(true)
	d.Unseen = append(d.Unseen, u)
}

// hideSubmodule reports whether the entries of a path, which may be nil, hold a submodule that is not at hand.
func (d *Diff) hideSubmodule(name string, old, now *entry) bool {
	unseenIn := func(t *Tree, e *entry) bool { return e != nil && e.submodule && errors.Is(t.open(name, *e), ErrUnseen) }
	if !unseenIn(d.base, old) && !unseenIn(d.head, now) {
		return false
	}
	d.hide(Unseen{Path: name, Reason: unseenSubmodule})
	return true
}

// hideLFS hides the changed files that are in Git LFS and not at hand. An archive's
// name holds its version, so one that is at hand is hidden with those beside it.
func (d *Diff) hideLFS() {
	var atHand []string
	for _, name := range d.Files {
		if !MayFeedObjects(name) {
			continue
		}
		if path.Ext(name) != ".tgz" && !d.base.isInLFS(name) && !d.head.isInLFS(name) {
			continue
		}
		before, baseErr := d.base.ReadFile(name)
		after, headErr := d.head.ReadFile(name)
		if errors.Is(baseErr, ErrUnseen) || errors.Is(headErr, ErrUnseen) {
			d.hide(Unseen{Path: name, Reason: unseenLFS, Known: slices.Concat(before, after)})
		} else if path.Ext(name) == ".tgz" {
			atHand = append(atHand, name)
		}
	}
	for _, name := range atHand {
		if slices.ContainsFunc(d.Unseen, func(u Unseen) bool { return path.Dir(u.Path) == path.Dir(name) && path.Ext(u.Path) == ".tgz" }) {
			d.hide(Unseen{Path: name, Reason: unseen("was not read, because a changed archive beside it is in Git LFS and not at hand; `git lfs fetch` for each commit brings that")})
		}
	}
}

// MayFeedObjects leaves out the pictures, models and programs that Git LFS mostly holds.
func MayFeedObjects(name string) bool {
	switch path.Ext(name) {
	case ".yaml", ".yml", ".json", ".tpl", ".tmpl":
		return true
	case ".tgz":
		return path.Base(path.Dir(name)) == "charts"
	case ".csv":
		return strings.Contains(path.Base(name), "policy")
	}
	return false
}
