package panics

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestCatch(t *testing.T) {
	if err := Catch(func() error { return io.EOF }); !errors.Is(err, io.EOF) || errors.Is(err, ErrPanic) {
		t.Errorf("an ordinary error came back as %v", err)
	}
	var empty []int
	err := Run(func() { empty[0]++ })
	if !errors.Is(err, ErrPanic) || !strings.Contains(err.Error(), "index out of range") || !strings.Contains(err.Error(), "panics_test.go") {
		t.Errorf("a runtime error came back as %v", err)
	}
	err = Run(func() { panic("jane@example.com") })
	if !errors.Is(err, ErrPanic) || strings.Contains(err.Error(), "jane@") {
		t.Errorf("a panic with a value came back as %v", err)
	}
}
