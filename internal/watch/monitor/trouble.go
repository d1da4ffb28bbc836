package monitor

import "log/slog"

// trouble logs when a repeated job starts to fail, and when it works again.
type trouble struct {
	log            *slog.Logger
	broken, mended string
	failing        bool
}

func (t *trouble) note(err error) {
	switch {
	case err != nil && !t.failing:
		t.log.Warn(t.broken, "cause", err)
	case err == nil && t.failing:
		t.log.Info(t.mended)
	}
	t.failing = err != nil
}
