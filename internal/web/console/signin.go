package console

import "contractgateway/internal/web/auth"

type signInView struct {
	Next   string
	Denial *auth.Denial
	// Interrupted is set if the user was sent here by an action, which was not carried out.
	Interrupted bool
}

func signInPage(req *request) error {
	next := localAddress(req.r.FormValue("next"))
	if !req.guard.HasTokens() {
		req.redirect(next)
		return nil
	}
	view := signInView{Next: next, Interrupted: req.r.FormValue(interrupted) != ""}
	if req.sessionUnchecked {
		view.Denial = auth.SessionUnchecked
	}
	return req.render("sign-in", frame{Title: "Sign in"}, view)
}

func signIn(req *request) error {
	next, wasInterrupted := localAddress(req.r.PostFormValue("next")), req.r.PostFormValue(interrupted) != ""
	if denial := req.guard.SignIn(req.w, req.r, req.r.PostFormValue("token"), req.now); denial != nil {
		req.ops.Log.Debug("turned a sign-in away", "client", req.r.RemoteAddr, "cause", denial.Err)
		return req.render("sign-in", frame{Title: "Sign in", status: denial.Status}, signInView{next, denial, wasInterrupted})
	}
	if wasInterrupted {
		req.setFlash(interrupted)
	}
	req.redirect(next)
	return nil
}

func signOut(req *request) error {
	unfinished := req.guard.Sessions.End(req.w, req.r)
	if unfinished == nil {
		req.redirect("sign-in")
		return nil
	}
	req.caller = auth.Caller{}
	return req.render("sign-in", frame{Title: "Sign in", status: unfinished.Status}, signInView{Next: "./", Denial: unfinished})
}
