package console

import (
	"net/http"
	"net/url"
	"path"
	"strings"
)

// Addresses here have no leading slash: they are relative to the console's root.

func topicLink(topic string, below ...string) string {
	link := "topics/" + url.PathEscape(topic)
	for _, part := range below {
		link += "/" + url.PathEscape(part)
	}
	return link
}

// root leads from the page that was asked for to the console's root.
func (v *visit) root() string {
	return "./" + strings.Repeat("../", max(strings.Count(v.r.URL.EscapedPath(), "/")-1, 0))
}

func (v *visit) here() string { return local(v.r.URL.RequestURI()) }

// local reduces text to an address inside the console.
func local(text string) string {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "" || u.Host != "" {
		return "./"
	}
	// Browsers take an escaped dot for a dot.
	dots := strings.NewReplacer("%2e", ".", "%2E", ".")
	address := "." + path.Clean("/"+dots.Replace(u.EscapedPath()))
	if u.RawQuery != "" {
		address += "?" + u.Query().Encode()
	}
	return address
}

// redirect does not use http.Redirect, which would make the address absolute.
func (v *visit) redirect(address string) {
	v.w.Header().Set("Location", v.root()+address)
	v.w.WriteHeader(http.StatusSeeOther)
}

// cameFrom is the page that holds the form which was sent.
func (v *visit) cameFrom() string { return local(v.r.PostFormValue("from")) }

// wanted is the page to come back to. An action is never repeated unasked.
func (v *visit) wanted() string {
	if v.r.Method == http.MethodPost {
		return v.cameFrom()
	}
	return v.here()
}

// withQuery sets pairs of names and values, and removes those whose value is empty.
func withQuery(address string, pairs ...string) string {
	address, raw, _ := strings.Cut(address, "?")
	query, _ := url.ParseQuery(raw) // What does not parse is dropped.
	for i := 0; i+1 < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
		if pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return strings.TrimSuffix(address+"?"+query.Encode(), "?")
}
