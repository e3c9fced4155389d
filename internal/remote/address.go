package remote

import (
	"net/url"
	"path"
	"strings"
)

// parseAddress returns nil unless a repository has an address that says plainly where it leads.
func parseAddress(repository string) *url.URL {
	address, err := url.Parse(strings.TrimRight(repository, "/"))
	if err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https" && address.Scheme != "oci") {
		return nil
	}
	if address.Path != "" && (path.Clean(address.Path) != address.Path || strings.ContainsAny(address.Path, `\;%`)) {
		return nil
	}
	address.Host = strings.ToLower(address.Host)
	return address
}

// Same reports whether two texts name one repository.
func Same(a, b string) bool {
	x, y := parseAddress(a), parseAddress(b)
	return a == b || (x != nil && y != nil && x.String() == y.String())
}

// Within reports whether a repository is at an address, or below it.
func Within(repository, address string) bool {
	inner, outer := parseAddress(repository), parseAddress(address)
	return inner != nil && outer != nil && sameOrigin(inner, outer) && strings.HasPrefix(inner.Path+"/", outer.Path+"/")
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// Shown returns a repository as messages name it, without the parts that may be secret.
func Shown(repository string) string {
	address, err := url.Parse(repository)
	if err != nil {
		return repository
	}
	address.User, address.RawQuery = nil, ""
	return address.String()
}
