package console

import (
	"fmt"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/ops"
)

func startReplay(req *request) error {
	options := ops.NewReplay{
		LetterFilter: req.letterFilter(), AsVersion: req.r.FormValue("as_version"),
		DryRun: req.r.FormValue("dry_run") != "", SkipIdentical: req.r.FormValue("skip_identical") != "",
		Overtaken: contract.OnOvertaken(req.r.FormValue("overtaken")), FreshTimestamps: req.r.FormValue("fresh_timestamps") != "",
		Again: req.r.FormValue("again") != "", IncludeRejected: req.r.FormValue("include_rejected") != "",
	}
	// The console has no inputs for these times. They come from repeating a replay that was started through the API.
	for name, bound := range map[string]*time.Time{"since": &options.Since, "until": &options.Until} {
		text := req.r.FormValue(name)
		if text != "" && bound.UnmarshalText([]byte(text)) != nil {
			return ops.Refuse(ops.Invalid, fmt.Errorf("%s is not a time", name), "write it as in 2027-03-01T18:00:00Z")
		}
	}
	replay, err := req.ops.Replays().Start(req.ctx, req.topic(), options)
	if err == nil {
		req.redirect(fmt.Sprint("replays/", replay.ID))
	}
	return err
}

func replayPage(req *request) error {
	replay, err := req.ops.Replays().Get(req.ctx, req.id)
	if err != nil {
		return err
	}
	if replay.State == ops.ReplayRunning {
		req.w.Header().Set("Refresh", "2")
	}
	return req.render("replay", frame{Title: fmt.Sprint("Replay ", req.id, " of ", replay.Topic), Topic: replay.Topic, Tab: "Dead letters"}, replay)
}

func stopReplay(req *request) error { return actOnID(req, "stopping", req.ops.Replays().Stop) }
