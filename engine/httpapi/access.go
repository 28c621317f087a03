package httpapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// admit refuses a request that should not have reached the store.
func (s *server) admit(w http.ResponseWriter, r *http.Request, public bool) error {
	if !s.options.Trusted {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if s.options.Token == "" && local != nil && !local.IP.IsLoopback() {
			return refusef(http.StatusForbidden, "not_loopback", "without a token, the server answers only on a loopback address")
		}
		if !s.knownHost(r.Host) {
			return refusef(http.StatusForbidden, "foreign_host", "the server has not been told to answer to the host %q", r.Host)
		}
	}
	if s.origins.Check(r) != nil {
		return refusef(http.StatusForbidden, "cross_origin", "a page from another origin may not send this request")
	}
	if public || s.options.Token == "" {
		return nil
	}
	// Digests have one length, so the comparison does not give away the token's.
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(s.options.Token))
	if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		w.Header().Set("WWW-Authenticate", "Bearer")
		return refusef(http.StatusUnauthorized, "unauthorized", `send the server's token as "Authorization: Bearer TOKEN"`)
	}
	return nil
}

func (s *server) knownHost(host string) bool {
	name := hostName(host)
	if ip, err := netip.ParseAddr(name); err == nil && (ip.IsLoopback() || s.options.Token != "") {
		return true
	}
	return name == "localhost" || slices.ContainsFunc(s.options.Hosts, func(known string) bool { return hostName(known) == name })
}

func hostName(host string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: host}).Hostname(), "."))
}
