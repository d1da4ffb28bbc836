package console

import "contractgateway/internal/web/auth"

type signInView struct {
	Next   string
	Denial *auth.Denial
}

func signInPage(v *visit) error {
	next := local(v.r.FormValue("next"))
	if !v.guard.HasTokens() {
		v.redirect(next)
		return nil
	}
	return v.render("sign-in", frame{Title: "Sign in"}, signInView{Next: next})
}

func signIn(v *visit) error {
	next := local(v.r.PostFormValue("next"))
	if denial := v.guard.SignIn(v.w, v.r, v.r.PostFormValue("token"), v.now); denial != nil {
		v.ops.Log.Debug("turned a sign-in away", "client", v.r.RemoteAddr, "cause", denial.Cause)
		return v.render("sign-in", frame{Title: "Sign in", status: denial.Status}, signInView{next, denial})
	}
	v.redirect(next)
	return nil
}

func signOut(v *visit) error {
	auth.SignOut(v.w, v.r)
	v.redirect("sign-in")
	return nil
}
