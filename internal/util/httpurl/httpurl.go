// Package httpurl decides what counts as the URL of an HTTP server.
package httpurl

import (
	"net/url"
	"strconv"
)

// Parse accepts a URL with the scheme http or https, a host and, if it names a port, one from 1 to 65535. It returns no
// error, because url.Parse would quote a password in it.
func Parse(text string) (address *url.URL, ok bool) {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") {
		return nil, false
	}
	if port, err := strconv.ParseUint(address.Port(), 10, 16); address.Port() != "" && (err != nil || port == 0) {
		return nil, false
	}
	return address, true
}
