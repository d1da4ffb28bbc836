package console

import (
	"net/http"
	"time"

	"contractgateway/internal/web/auth"
)

// A flash message reports an action's result once, on the next page. It is passed in a cookie, because
// a query parameter would show the message again after a reload, when it may no longer be true.
const (
	flashCookie = "gateway_flash"
	flashLife   = time.Minute
	// interrupted names the flash message for an action that was submitted without a session.
	interrupted = "interrupted"
)

// flash is a notice at the top of a page. Kind is its CSS class.
type flash struct{ Kind, Text string }

// flashes holds every flash message. The cookie holds only a key, so it cannot put other text on a page.
var flashes = map[string]flash{
	"acknowledged": {"good", "Acknowledged."},
	"taken":        {"warning", "Someone else had already acknowledged it."},
	"muted":        {"good", "Muted. New pages are held until the mute ends."},
	"unmuted":      {"good", "The incident is not muted."},
	"accepted":     {"good", "The change is accepted."},
	"remapped": {"good", "The change is accepted, and the new name is rewritten to the old one. " +
		"Records that it diverted can now be replayed, unless they name or carry their own schema."},
	"dormant": {"warning", "The alias is stored, but this topic is not enforced, so records are written as they are sent. " +
		"Consumers still get the new name until it is enforced."},
	"ignored":   {"good", "The change is ignored. The baseline stays where it was."},
	"resumed":   {"good", "The producers are resumed. Records that the pause diverted can now be replayed."},
	"promoted":  {"good", "The change becomes a finding of the topic's incident in a few seconds."},
	"stopping":  {"good", "The replay stops after its current transaction."},
	interrupted: {"warning", "Your action was not carried out, because you had to sign in first. Do it again if you still want it."},
}

func (req *request) setFlash(name string) { auth.SetCookie(req.w, req.r, flashCookie, name, flashLife) }

// finishAction redirects to the form's page, which then shows the named flash message.
func (req *request) finishAction(name string) {
	req.setFlash(name)
	req.redirect(req.formPage())
}

// takeFlash returns the pending flash message, if there is one, and removes its cookie.
func (req *request) takeFlash() flash {
	cookie, err := req.r.Cookie(flashCookie)
	if err != nil || req.r.Method != http.MethodGet {
		return flash{}
	}
	auth.SetCookie(req.w, req.r, flashCookie, "", 0)
	return flashes[cookie.Value]
}
