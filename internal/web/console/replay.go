package console

import (
	"fmt"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/ops"
)

func startReplay(v *visit) error {
	request := ops.NewReplay{
		LetterFilter: v.letterFilter(), AsVersion: v.r.FormValue("as_version"),
		DryRun: v.r.FormValue("dry_run") != "", SkipIdentical: v.r.FormValue("skip_identical") != "",
		Overtaken: contract.OnOvertaken(v.r.FormValue("overtaken")), FreshTimestamps: v.r.FormValue("fresh_timestamps") != "",
		Again: v.r.FormValue("again") != "", IncludeRejected: v.r.FormValue("include_rejected") != "",
	}
	// These carry over from a dry run that the API or a command began.
	for name, bound := range map[string]*time.Time{"since": &request.Since, "until": &request.Until} {
		if text := v.r.FormValue(name); text != "" && bound.UnmarshalText([]byte(text)) != nil {
			return ops.Refuse(ops.Invalid, fmt.Errorf("%s is not a time", name), "write it as in 2027-03-01T18:00:00Z")
		}
	}
	replay, err := v.ops.Replays().StartReplay(v.ctx, v.topic(), request)
	if err == nil {
		v.redirect(fmt.Sprint("replays/", replay.ID))
	}
	return err
}

func replayPage(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	replay, err := v.ops.Replays().Replay(v.ctx, id)
	if err != nil {
		return err
	}
	if replay.State == ops.ReplayRunning {
		v.w.Header().Set("Refresh", "2")
	}
	return v.render("replay", frame{Title: fmt.Sprint("Replay ", id, " of ", replay.Topic), Topic: replay.Topic, Tab: "Dead letters"}, replay)
}

func stopReplay(v *visit) error { return act(v, "stopping", v.ops.Replays().StopReplay) }
