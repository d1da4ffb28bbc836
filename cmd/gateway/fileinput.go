package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/hint"
)

// stdinArgument is the file name that stands for standard input.
const stdinArgument = "-"

const recordFormats = "give JSON Lines, a JSON array or pretty-printed records"

var errInterrupted = errors.New("interrupted before the last record")

// readFiles passes each file to read, and stops at the first error. If progress
// is not nil, readFiles shows it on the terminal meanwhile.
func readFiles(cmd *cobra.Command, files []string, progress *checkProgress, read func(file string, source io.Reader) error) error {
	files = orStdin(files)
	size, err := inputSize(files)
	if err != nil {
		return err
	}
	var redraw <-chan time.Time
	if slices.Contains(files, stdinArgument) && isTerminalStream(cmd.InOrStdin()) {
		cmd.PrintErrln("Reading records from the terminal. Press Ctrl-D after the last.")
	} else if progress != nil && isTerminalStream(cmd.ErrOrStderr()) {
		redraw = time.Tick(progressInterval)
		defer progress.erase(cmd.ErrOrStderr())
	}
	// Another goroutine reads, so that an interrupt ends the command even while a read waits for input.
	done := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < len(files) && err == nil; i++ {
			err = readFile(cmd, files[i], read)
		}
		done <- err
	}()
	for {
		select {
		case err := <-done:
			return err
		case <-cmd.Context().Done():
			return errInterrupted
		case <-redraw:
			progress.draw(cmd.ErrOrStderr(), size)
		}
	}
}

func readFile(cmd *cobra.Command, file string, read func(file string, source io.Reader) error) error {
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

// inputSize returns the files' total size, or zero if one of them is a stream.
// It fails for a missing file, so a wrong name is reported before any file is read.
func inputSize(files []string) (int64, error) {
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
		size += info.Size()
		known = known && info.Mode().IsRegular()
	}
	if !known {
		return 0, nil
	}
	return size, nil
}

func orStdin(files []string) []string {
	if len(files) == 0 {
		return []string{stdinArgument}
	}
	return files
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
