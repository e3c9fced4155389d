package remote

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/helmpath"
	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/object"
)

// source is a repository, and what `helm repo add` has noted about it.
type source struct {
	address *url.URL

	Name     string `json:"name"`
	URL      string `json:"url"`
	Username string `json:"username"`
	Password string `json:"password"`
	CertFile string `json:"certFile"`
	KeyFile  string `json:"keyFile"`
	CAFile   string `json:"caFile"`
	Insecure bool   `json:"insecure_skip_tls_verify"`
}

// sourceOf takes an address, or the name of one of the user's repositories as @NAME or alias:NAME.
func sourceOf(repository string) (source, error) {
	var known struct {
		Repositories []source `json:"repositories"`
	}
	data, err := os.ReadFile(cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml")))
	if (err != nil && !errors.Is(err, fs.ErrNotExist)) || yaml.Unmarshal(data, &known) != nil {
		// The parser's message could quote a password.
		return source{}, errors.New("the `repositories.yaml` of Helm cannot be read; `helm repo list` says why")
	}
	s := source{URL: repository}
	if i := slices.IndexFunc(known.Repositories, func(s source) bool {
		return Same(s.URL, repository) || repository == "@"+s.Name || repository == "alias:"+s.Name
	}); i >= 0 {
		s = known.Repositories[i]
	} else if strings.HasPrefix(repository, "@") || strings.HasPrefix(repository, "alias:") {
		return s, fmt.Errorf("the repository %s is not known here; run `helm repo add` first, or give its address", object.Quote(repository))
	}
	if s.address = parseAddress(s.URL); s.address == nil {
		return s, fmt.Errorf("%s is no plain http, https or oci address, and Helm's plugins are not run; vendor the chart", object.Quote(Shown(s.URL)))
	}
	return s, nil
}

func (s source) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: s.Insecure} //nolint:gosec // the user's own setting
	unreadable := fmt.Errorf("the certificate files of Helm's repository %s cannot be read; repair them with `helm repo add`", object.Quote(s.Name))
	if s.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(s.CertFile, s.KeyFile)
		if err != nil {
			return nil, unreadable
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	if s.CAFile != "" {
		config.RootCAs = x509.NewCertPool()
		if data, err := os.ReadFile(s.CAFile); err != nil || !config.RootCAs.AppendCertsFromPEM(data) {
			return nil, unreadable
		}
	}
	return config, nil
}
