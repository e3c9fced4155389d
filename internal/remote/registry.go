package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/registry"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/rbacbot/rbacbot/internal/object"
)

func (c *Client) resolveInRegistry(ctx context.Context, s source, chart object.RemoteChart) (release, error) {
	// The registry's client refuses a name with `..` in it, and these would end the name early.
	if strings.ContainsAny(chart.Name, "@:") {
		return release{}, fmt.Errorf("%s is no name of a chart; correct it", object.Quote(chart.Name))
	}
	name, version := s.address.Host+s.address.Path+"/"+chart.Name, chart.Version
	if _, err := semver.NewConstraint(version); version == "" || (err == nil && !isExact(version)) {
		var tags []string
		err := c.inRegistry(ctx, s.address, func(client *registry.Client) (err error) {
			tags, err = client.Tags(name)
			return err
		})
		if err != nil {
			return release{}, err
		}
		if version, err = registry.GetTagMatchingVersionOrConstraint(tags, version); err != nil {
			return release{}, noSuchVersion(chart)
		}
	}
	reference := name + ":" + version
	if _, digest, pinned := strings.Cut(version, "sha256:"); pinned {
		reference = name + "@sha256:" + digest // beside a tag, the client would ignore it
	}
	return release{version: version, download: func() ([]byte, error) { return c.pull(ctx, s.address, reference) }}, nil
}

// pull returns a chart's archive, which the client has held to the digests of its manifest.
func (c *Client) pull(ctx context.Context, address *url.URL, reference string) (data []byte, err error) {
	err = c.inRegistry(ctx, address, func(client *registry.Client) error {
		pulled, err := client.Pull(reference)
		if err == nil {
			data = pulled.Chart.Data
		}
		return err
	})
	return data, err
}

func (c *Client) inRegistry(ctx context.Context, address *url.URL, work func(*registry.Client) error) error {
	t, err := c.newTransfer(ctx, source{address: address}, c.ArchiveBytes)
	if err != nil {
		return err
	}
	defer t.close()
	options := []registry.ClientOption{
		registry.ClientOptHTTPClient(t.client()), registry.ClientOptEnableCache(true),
		registry.ClientOptCredentialsFile(os.Getenv("HELM_REGISTRY_CONFIG")),
	}
	if isLoopback(address.Hostname()) {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	client, err := registry.NewClient(options...)
	if err != nil {
		return errors.New("the registry configuration of Helm cannot be read; run `helm registry login` again")
	}
	if err := work(client); err != nil {
		return t.explainRegistry(err)
	}
	return nil
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func (t *transfer) explainRegistry(err error) error {
	_, inTransit := errors.AsType[*url.Error](err)
	refused, isRefusal := errors.AsType[*errcode.ErrorResponse](err)
	switch {
	case inTransit || t.ctx.Err() != nil || t.received.Load() > t.limit:
		return t.explain(err)
	case errors.Is(err, errdef.ErrNotFound) || errors.Is(err, errdef.ErrInvalidReference) || (isRefusal && refused.StatusCode == http.StatusNotFound):
		return noSuchVersion(object.RemoteChart{Repository: t.source.address.String()})
	case isRefusal:
		return t.refusal(refused.StatusCode)
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return t.refusal(http.StatusUnauthorized)
	case errors.Is(err, content.ErrMismatchedDigest):
		return errDigest
	}
	return t.errorf("did not deliver a Helm chart; `helm pull` says why")
}
