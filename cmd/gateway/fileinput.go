package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/hint"
)

// stdinArgument names standard input among the files.
const stdinArgument = "-"

const recordFormats = "give JSON Lines, a JSON array or pretty-printed records"

var errInterrupted = errors.New("interrupted before the last record")

// readEach hands each file to read, up to the first failure. It works in the
// background, so that an interrupt can also end a read that is waiting for input.
func readEach(cmd *cobra.Command, files []string, read func(file string, source io.Reader) error) <-chan error {
	one := func(file string) error {
		if file == stdinArgument {
			return read(file, cmd.InOrStdin())
		}
		source, err := os.Open(file)
		if err != nil {
			return unreadableInput(file, err)
		}
		defer source.Close()
		return read(file, source)
	}
	done := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < len(files) && err == nil; i++ {
			err = one(files[i])
		}
		done <- err
	}()
	return done
}

// inputSize finds a wrong name before the other files are read. The size is zero
// if an input has none.
func inputSize(cmd *cobra.Command, files []string) (int64, error) {
	size, known := int64(0), true
	for _, file := range files {
		if file == stdinArgument {
			known = false
			continue
		}
		info, err := os.Stat(file)
		if err != nil {
			return 0, unreadableInput(file, err)
		}
		if info.IsDir() {
			return 0, hint.With(fmt.Errorf("%s is a folder", file), "name the files in it, as in "+strings.TrimSuffix(file, "/")+"/*.jsonl")
		}
		size, known = size+info.Size(), known && info.Mode().IsRegular()
	}
	if readsTerminal(cmd, files) {
		cmd.PrintErrln("Reading records from the terminal. Press Ctrl-D after the last.")
	}
	if !known {
		return 0, nil
	}
	return size, nil
}

func inputName(file string) string {
	if file == stdinArgument {
		return "stdin"
	}
	return file
}

func unreadableInput(file string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", inputName(file), err)
}

func readsTerminal(cmd *cobra.Command, files []string) bool {
	return slices.Contains(files, stdinArgument) && isTerminalStream(cmd.InOrStdin())
}
