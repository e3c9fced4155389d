package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/rbacbot/rbacbot/internal/object"
)

// transfer is the requests for one index or one chart, under one deadline and one size limit.
// It adds credentials request by request, so no redirect can carry them to another host.
type transfer struct {
	ctx     context.Context // Helm's registry client takes none
	cancel  func()
	source  source
	timeout time.Duration
	limit   int64

	own, others *http.Transport
	received    atomic.Int64
}

func (c *Client) newTransfer(ctx context.Context, s source, limit int64) (*transfer, error) {
	config, err := s.tlsConfig()
	if err != nil {
		return nil, err
	}
	t := &transfer{
		source: s, timeout: c.Timeout, limit: limit,
		// Servers label a .tgz as compressed, and unpacking that would change its digest.
		own:    &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, TLSClientConfig: config},
		others: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true},
	}
	t.ctx, t.cancel = context.WithTimeout(ctx, c.Timeout)
	return t, nil
}

func (t *transfer) close() {
	t.cancel()
	t.own.CloseIdleConnections()
	t.others.CloseIdleConnections()
}

func (t *transfer) client() *http.Client { return &http.Client{Transport: t} }

var errDowngrade = errors.New("redirect from https to http")

// RoundTrip implements http.RoundTripper.
func (t *transfer) RoundTrip(request *http.Request) (*http.Response, error) {
	if redirect := request.Response; redirect != nil && redirect.Request.URL.Scheme == "https" && request.URL.Scheme != "https" {
		return nil, errDowngrade
	}
	request, transport := request.Clone(t.ctx), t.others
	if sameOrigin(request.URL, t.source.address) {
		if transport = t.own; t.source.Username != "" {
			request.SetBasicAuth(t.source.Username, t.source.Password)
		}
	}
	response, err := transport.RoundTrip(request)
	if err == nil {
		response.Body = countedBody{response.Body, t}
	}
	return response, err
}

type countedBody struct {
	io.ReadCloser
	transfer *transfer
}

func (b countedBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if b.transfer.received.Add(int64(n)) > b.transfer.limit {
		return 0, errors.New("too large")
	}
	return n, err
}

func (t *transfer) get(address *url.URL) ([]byte, error) {
	request, err := http.NewRequestWithContext(t.ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, t.explain(err)
	}
	request.Header.Set("User-Agent", "rbacbot")
	response, err := t.client().Do(request)
	if err != nil {
		return nil, t.explain(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, t.refusal(response.StatusCode)
	}
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, t.explain(err)
	}
	return data, nil
}

func (t *transfer) errorf(format string, args ...any) error {
	return errors.New(object.Quote(Shown(t.source.address.String())) + " " + fmt.Sprintf(format, args...))
}

// explain words a failure without the ports, addresses and signed links that differ from run to run.
func (t *transfer) explain(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case t.received.Load() > t.limit:
		return t.errorf("sent more than the limit of %d MB; vendor the chart", t.limit>>20)
	case errors.Is(t.ctx.Err(), context.DeadlineExceeded):
		return t.errorf("did not finish within %v; run the review again", t.timeout)
	case untrusted:
		return t.errorf("has a certificate that is not trusted here; name its authority in `SSL_CERT_FILE`, or with `helm repo add --ca-file`")
	case errors.Is(err, errDowngrade):
		return t.errorf("redirects from https to plain http; use an address that does not")
	}
	return t.errorf("could not be reached, or broke off; check the address and the network, and run the review again")
}

func (t *transfer) refusal(status int) error {
	advice := "run the review again"
	switch denied := status == http.StatusUnauthorized || status == http.StatusForbidden; {
	case denied && t.source.address.Scheme == "oci":
		advice = "check the chart's name, and run `helm registry login` before the review"
	case denied:
		advice = "give its credentials to `helm repo add` before the review"
	case status == http.StatusNotFound:
		advice = "check the address"
	}
	return t.errorf("answered %d %s; %s", status, http.StatusText(status), advice)
}
