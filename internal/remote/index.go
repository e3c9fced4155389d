package remote

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v3/pkg/registry"

	"github.com/rbacbot/rbacbot/internal/object"
)

// index is what we need of a repository's index.yaml.
type index struct {
	APIVersion string                  `yaml:"apiVersion"`
	Entries    map[string][]indexEntry `yaml:"entries"`
}

type indexEntry struct {
	Version string   `yaml:"version"`
	Digest  string   `yaml:"digest"`
	URLs    []string `yaml:"urls"`
}

func (c *Client) index(ctx context.Context, s source) (*index, error) {
	stored, _ := c.indexes.LoadOrStore(s.address.String(), sync.OnceValues(func() (*index, error) {
		data, err := c.get(ctx, s, s.address.JoinPath("index.yaml"), c.IndexBytes)
		if err != nil {
			return nil, err
		}
		var parsed index
		if yaml.Unmarshal(data, &parsed) != nil || parsed.APIVersion == "" {
			return nil, fmt.Errorf("%s has no valid `index.yaml`; check the address", object.Quote(Shown(s.URL)))
		}
		return &parsed, nil
	}))
	read, _ := stored.(func() (*index, error))
	return read()
}

func (c *Client) get(ctx context.Context, s source, address *url.URL, limit int64) ([]byte, error) {
	t, err := c.newTransfer(ctx, s, limit)
	if err != nil {
		return nil, err
	}
	defer t.close()
	return t.get(address)
}

// find chooses as Helm does: the version itself, or else the highest that fits.
func (x *index) find(chart object.RemoteChart) (indexEntry, bool) {
	entries := x.Entries[chart.Name]
	var parsed []*semver.Version
	for _, e := range entries {
		if version, err := semver.NewVersion(e.Version); err == nil && len(e.URLs) > 0 {
			parsed = append(parsed, version)
		}
	}
	slices.SortStableFunc(parsed, func(a, b *semver.Version) int { return b.Compare(a) })
	var versions []string
	for _, version := range parsed {
		versions = append(versions, version.Original())
	}
	version, err := registry.GetTagMatchingVersionOrConstraint(versions, chart.Version)
	if err != nil {
		return indexEntry{}, false
	}
	return entries[slices.IndexFunc(entries, func(e indexEntry) bool { return e.Version == version && len(e.URLs) > 0 })], true
}

func (c *Client) resolveInIndex(ctx context.Context, s source, chart object.RemoteChart) (release, error) {
	x, err := c.index(ctx, s)
	if err != nil {
		return release{}, err
	}
	entry, found := x.find(chart)
	if !found {
		return release{}, noSuchVersion(chart)
	}
	digest := strings.ToLower(strings.TrimPrefix(entry.Digest, "sha256:"))
	address, err := s.address.JoinPath("index.yaml").Parse(entry.URLs[0])
	if err != nil || digest == "" {
		return release{}, fmt.Errorf("the index of %s lacks a digest or an address for it; tell whoever publishes it, or vendor the chart", object.Quote(Shown(s.URL)))
	}
	if sameOrigin(address, s.address) {
		address.RawQuery = cmp.Or(address.RawQuery, s.address.RawQuery)
	}
	r := release{version: entry.Version, digest: digest}
	if isExact(chart.Version) {
		r.version = chart.Version // the cache is asked for it in this spelling
	}
	r.download = func() ([]byte, error) {
		if address.Scheme == "oci" {
			return c.pull(ctx, address, address.Host+address.Path)
		}
		return c.get(ctx, s, address, c.ArchiveBytes)
	}
	return r, nil
}
