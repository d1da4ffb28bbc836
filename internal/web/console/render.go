package console

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
)

//go:embed templates assets
var files embed.FS

// pages holds each page's template, combined with the shared templates. The templates are
// parsed on first use, so that commands which serve no pages start faster.
var pages = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/shared/*.html"))
	names, _ := fs.Glob(files, "templates/*.html") // The pattern is well formed.
	pages := map[string]*template.Template{}
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return pages
})

// styleVersion is a hash of the style sheet. It is part of the assets' URLs, so browsers can cache them until it changes.
var styleVersion = sync.OnceValue(func() string {
	style, _ := files.ReadFile("assets/console.css") // The file is embedded, so reading cannot fail.
	return fmt.Sprintf("%.6x", sha256.Sum256(style))
})

func serveAsset(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Get("v") == styleVersion() {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, "assets/"+r.PathValue("name"))
}

// frame is the data for the layout around a page. A handler sets the first group of fields, and render sets the rest.
type frame struct {
	Title string
	// Section is the highlighted entry of the main menu. A topic's pages set Topic and Tab instead.
	Section, Topic, Tab string
	// Back shows a link back to the form whose action failed.
	Back   bool
	status int

	Root, Here, Style string
	Flash             flash
	Caller            auth.Caller
	Admin, SignedIn   bool
	Now               time.Time
	// Page is the data of the page's own template.
	Page any
}

// render writes a page. If the template fails, it writes nothing, so that an error page can be sent instead.
func (req *request) render(name string, f frame, page any) error {
	f.Root, f.Here, f.Style, f.Now, f.Page = req.root(), withQuery(req.returnAddress()), styleVersion(), req.now, page
	f.Caller, f.Admin, f.SignedIn = req.caller, req.admin(), req.caller.Name != "" && req.guard.HasTokens()
	f.Flash = req.takeFlash()
	if f.Topic != "" {
		f.Section = "Overview"
	}
	var html bytes.Buffer
	if err := pages()[name].ExecuteTemplate(&html, "frame", f); err != nil {
		return err
	}
	req.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	req.w.WriteHeader(cmp.Or(f.status, http.StatusOK))
	_, _ = html.WriteTo(req.w) // It fails only if the browser has disconnected.
	return nil
}

func (req *request) topicFrame(tab string) frame {
	return frame{Title: req.topic() + " · " + tab, Topic: req.topic(), Tab: tab}
}

// errorView is the data of an error page. Err may have a hint.
type errorView struct {
	Title  string
	Status int
	Err    error
}

var errorTitles = map[ops.Reason]string{
	ops.Invalid:      "That did not work",
	ops.NotFound:     "Not found",
	ops.Conflict:     "That cannot be done now",
	ops.Unavailable:  "Not available",
	ops.RegistryDown: "The registry is down",
	ops.Failed:       "Something went wrong",
}

func (req *request) explain(err error) errorView {
	refusal := req.ops.Explain(req.ctx, req.r.Pattern, err)
	return errorView{errorTitles[refusal.Reason], refusal.HTTPStatus(), refusal}
}

func (req *request) showError(view errorView) {
	page := frame{Title: view.Title, Back: req.r.Method == http.MethodPost, status: view.Status}
	if err := req.render("error", page, view); err != nil {
		http.Error(req.w, view.Err.Error(), view.Status)
	}
}

func notFound(err error) bool {
	refusal, ok := errors.AsType[*ops.Refusal](err)
	return ok && refusal.Reason == ops.NotFound
}
