package tree

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path"
	"path/filepath"
	"regexp"
)

const (
	lfsVersion     = "version https://git-lfs.github.com/spec/v1"
	maxPointerSize = 1024
)

var lfsID = regexp.MustCompile(`(?m)^oid sha256:([0-9a-f]{64})\r?$`)

// lfsObject returns the id of the content that a pointer of Git LFS stands for, or "" for any other text.
func lfsObject(data []byte) string {
	if len(data) < maxPointerSize && bytes.HasPrefix(data, []byte(lfsVersion)) {
		if match := lfsID.FindSubmatch(data); match != nil {
			return string(match[1])
		}
	}
	return ""
}

func lfsIDOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// keep reports whether content has an id, and if so serves it for that id from now on.
func (l *ledger) keep(oid string, content []byte) bool {
	if oid == "" || lfsIDOf(content) != oid {
		return false
	}
	l.contents.Store(oid, content)
	return true
}

// fromLFS finds content in the store of Git LFS, or else under its name in the working directory.
func (l *ledger) fromLFS(name, oid string) ([]byte, error) {
	if known, found := l.contents.Load(oid); found {
		data, _ := known.([]byte)
		return data, nil
	}
	if l.repository == nil {
		return nil, unseenLFS
	}
	if dir, err := l.repository.commonDir(); err == nil {
		if data, err := os.ReadFile(filepath.Join(dir, "lfs", "objects", oid[:2], oid[2:4], oid)); err == nil && l.keep(oid, data) {
			return data, nil
		}
	}
	if data, err := Dir(l.repository.lender).ReadFile(name); err == nil && l.keep(oid, data) {
		return data, nil
	}
	return nil, unseenLFS
}

// isInLFS reports whether a file is a pointer. To spare reading each, one must be an archive or lie below attributes that name Git LFS.
func (t *Tree) isInLFS(name string) bool {
	likely := path.Ext(name) == ".tgz" && MayFeedObjects(name)
	for dir := name; dir != "." && dir != "/" && !likely; {
		dir = path.Dir(dir)
		attributes, _ := t.ReadFile(path.Join(dir, ".gitattributes")) // most folders have none
		likely = bytes.Contains(attributes, []byte("filter=lfs"))
	}
	if e, err := t.entry(name); likely && err == nil && !e.IsDir() {
		data, _ := t.stored(name, e) // the ledger keeps a failure
		return lfsObject(data) != ""
	}
	return false
}
