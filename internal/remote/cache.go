package remote

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/rbacbot/rbacbot/internal/object"
)

// cacheDir returns "" if the user has none.
func cacheDir() string {
	if dir := os.Getenv("RBACBOT_CACHE"); dir != "" {
		return filepath.Join(dir, "charts")
	}
	if dir, err := os.UserCacheDir(); err == nil {
		return filepath.Join(dir, "rbacbot", "charts")
	}
	return ""
}

// record says which archive a chart's version was. Archives are named by their digests.
type record struct {
	Version string `json:"version"`
	Digest  string `json:"digest"`
}

func recordName(chart object.RemoteChart) string {
	return digestOf([]byte(chart.Repository+"\x00"+chart.Name+"\x00"+chart.Version)) + ".json"
}

// Cached returns what Fetch would, if that takes no network.
func (c *Client) Cached(chart object.RemoteChart) (object.Archive, bool) {
	source, err := sourceOf(chart.Repository)
	if err != nil {
		return object.Archive{}, false
	}
	chart.Repository = source.address.String()
	return c.cached(chart, "")
}

// cached returns the archive of an exact version, if it is intact and, where a digest is given, has that one.
func (c *Client) cached(chart object.RemoteChart, digest string) (object.Archive, bool) {
	var r record
	text, err := os.ReadFile(filepath.Join(c.CacheDir, recordName(chart)))
	if c.CacheDir == "" || !isExact(chart.Version) || err != nil || json.Unmarshal(text, &r) != nil || cmp.Or(digest, r.Digest) != r.Digest {
		return object.Archive{}, false
	}
	archive := object.Archive{Path: filepath.Join(c.CacheDir, r.Digest+".tgz"), Version: r.Version}
	data, err := os.ReadFile(archive.Path)
	return archive, err == nil && digestOf(data) == r.Digest
}

func (c *Client) store(chart object.RemoteChart, version string, data []byte) (object.Archive, error) {
	r := record{Version: version, Digest: digestOf(data)}
	text, _ := json.Marshal(r) // two strings
	if os.MkdirAll(c.CacheDir, 0o700) != nil || c.write(r.Digest+".tgz", data) != nil || c.write(recordName(chart), text) != nil {
		return object.Archive{}, errors.New("the cache of charts cannot be written; set `RBACBOT_CACHE` to a folder that can")
	}
	return object.Archive{Path: filepath.Join(c.CacheDir, r.Digest+".tgz"), Version: version}, nil
}

// write replaces a file at once, since the shards of a review may share a cache.
func (c *Client) write(name string, data []byte) error {
	file, err := os.CreateTemp(c.CacheDir, ".part-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // it is gone unless something failed
	_, err = file.Write(data)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(c.CacheDir, name))
}
