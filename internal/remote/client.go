// Package remote fetches remote charts into a cache on disk, with Helm's credentials and no others.
//
// It uses Helm's registry client. Helm's client for index.yaml would bring kubectl
// and a cluster's client into every start of the program, so index.go reads that file itself.
package remote

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Client fetches charts. It reads each index once, and may be used from any goroutine.
type Client struct {
	CacheDir     string
	Timeout      time.Duration // for one index, or one chart
	IndexBytes   int64
	ArchiveBytes int64

	indexes sync.Map // of func() (*index, error), by address
}

// New returns a client with the user's cache, that takes archives up to a size.
func New(archiveBytes int64) *Client {
	return &Client{CacheDir: cacheDir(), Timeout: time.Minute, IndexBytes: 64 << 20, ArchiveBytes: archiveBytes}
}

// Fetch returns a chart's verified archive, or the problem: its cause and what to do, in the same words on every run.
func (c *Client) Fetch(ctx context.Context, chart object.RemoteChart) object.Archive {
	archive, err := c.fetch(ctx, chart)
	if err != nil {
		return object.Archive{Problem: err.Error()}
	}
	return archive
}

// release is the version that a range resolved to, and the way to get it.
type release struct {
	version  string
	digest   string // of the archive, if known beforehand
	download func() ([]byte, error)
}

func (c *Client) fetch(ctx context.Context, chart object.RemoteChart) (object.Archive, error) {
	source, err := sourceOf(chart.Repository)
	if err != nil {
		return object.Archive{}, err
	}
	chart.Repository = source.address.String()
	if archive, found := c.cached(chart, ""); found {
		return archive, nil
	}
	resolve := c.resolveInIndex
	if source.address.Scheme == "oci" {
		resolve = c.resolveInRegistry
	}
	r, err := resolve(ctx, source, chart)
	if err != nil {
		return object.Archive{}, err
	}
	chart.Version = r.version
	if archive, found := c.cached(chart, r.digest); found {
		return archive, nil
	}
	data, err := r.download()
	if err != nil {
		return object.Archive{}, err
	}
	if r.digest != "" && digestOf(data) != r.digest {
		return object.Archive{}, errDigest
	}
	loaded, err := loader.LoadArchive(bytes.NewReader(data))
	if err != nil {
		return object.Archive{}, fmt.Errorf("Helm cannot load the archive (%s); choose another version", object.Quote(err.Error())) //nolint:staticcheck // a name
	}
	return c.store(chart, loaded.Metadata.Version, data)
}

var errDigest = errors.New("the archive does not have the digest that its repository lists; tell whoever publishes it, and do not deploy it")

func noSuchVersion(chart object.RemoteChart) error {
	return fmt.Errorf("%s has no such version; check the name and the version", object.Quote(Shown(chart.Repository)))
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// isExact reports whether a version names one archive for good.
func isExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil || strings.Contains(version, "sha256:")
}
