package console

import (
	"net/http"
	"net/url"
	"path"
	"strings"
)

// The addresses in this file have no leading slash, because they are relative to the console's root.

func topicLink(topic string, below ...string) string {
	link := "topics/" + url.PathEscape(topic)
	for _, part := range below {
		link += "/" + url.PathEscape(part)
	}
	return link
}

// root returns the relative path from the requested page to the console's root.
func (req *request) root() string {
	return "./" + strings.Repeat("../", max(strings.Count(req.r.URL.EscapedPath(), "/")-1, 0))
}

func (req *request) currentAddress() string { return localAddress(req.r.URL.RequestURI()) }

// localAddress turns untrusted text into an address inside the console, so that it cannot redirect to another site.
func localAddress(text string) string {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "" || u.Host != "" {
		return "./"
	}
	// Browsers treat an escaped dot as a dot.
	dots := strings.NewReplacer("%2e", ".", "%2E", ".")
	address := "." + path.Clean("/"+dots.Replace(u.EscapedPath()))
	if u.RawQuery != "" {
		address += "?" + u.Query().Encode()
	}
	return address
}

// redirect does not use http.Redirect, which would make the address absolute.
func (req *request) redirect(address string) {
	req.w.Header().Set("Location", req.root()+address)
	req.w.WriteHeader(http.StatusSeeOther)
}

// formPage returns the address of the page whose form was submitted.
func (req *request) formPage() string { return localAddress(req.r.PostFormValue("from")) }

// returnAddress returns the page to show after a sign-in or an error. For a POST it is the
// form's page, so that the action is never repeated automatically.
func (req *request) returnAddress() string {
	if req.r.Method == http.MethodPost {
		return req.formPage()
	}
	return req.currentAddress()
}

// withQuery sets query parameters on an address. pairs alternates names and values, and an empty value removes the parameter.
func withQuery(address string, pairs ...string) string {
	address, raw, _ := strings.Cut(address, "?")
	query, _ := url.ParseQuery(raw) // Malformed parameters are dropped.
	for i := 0; i+1 < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
		if pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return strings.TrimSuffix(address+"?"+query.Encode(), "?")
}
