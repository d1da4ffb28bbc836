package hint

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"
)

func TestHintTravelsBesideTheCause(t *testing.T) {
	err := fmt.Errorf("load: %w", With(With(fs.ErrNotExist, "inner"), "outer"))
	if Of(err) != "outer" || err.Error() != "load: file does not exist" || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %q with the hint %q", err, Of(err))
	}
	if got := Of(fs.ErrNotExist) + Of(nil); got != "" {
		t.Errorf("an error without a hint has %q", got)
	}
}
