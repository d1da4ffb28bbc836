package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/config"
	"contractgateway/internal/format/jsonl"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/draft"
	"contractgateway/internal/health/profile"
)

// maxDraftVersions bounds the versions that one topic's records may name.
const maxDraftVersions = 32

func (o *draftOptions) fromFiles(cmd *cobra.Command, files []string) ([]draft.Draft, error) {
	if len(files) == 0 {
		files = []string{stdinArgument}
	}
	owner := o.ownerOf(o.name, config.Default())
	if err := checkDraftNames(o.name, owner); err != nil {
		return nil, err
	}
	if _, err := inputSize(cmd, files); err != nil {
		return nil, err
	}
	p := &profile.Profile{}
	select {
	case err := <-readEach(cmd, files, func(file string, source io.Reader) error { return profileFile(file, source, p) }):
		if err != nil {
			return nil, err
		}
	case <-cmd.Context().Done():
		return nil, errInterrupted
	}
	if p.Records == 0 {
		return nil, hint.With(draft.ErrNoRecords, recordFormats)
	}
	return draft.FromWindows([]profile.Window{{Key: profile.Key{Topic: o.name, Version: o.version}, Profile: p}}, draft.Options{Owner: owner, WithValues: o.withValues})
}

func (o *draftOptions) ownerOf(topic string, settings *config.Config) string {
	return cmp.Or(o.owner, settings.Rules.Resolve(topic, nil, time.Now()).Owner)
}

// checkDraftNames finds a name that no contract may have before the records are read.
func checkDraftNames(topic, owner string) error {
	empty := &contract.Contract{Topic: topic, Version: contract.Version{Major: 1}, Owner: owner, Format: contract.FormatOpaque}
	_, _, err := contract.Parse("the draft", []byte(contract.Print(empty, nil)))
	if mistake, ok := errors.AsType[*yamlfile.Error](err); ok {
		return hint.With(errors.New(mistake.Cause), mistake.Remedy)
	}
	return err
}

func profileFile(file string, source io.Reader, p *profile.Profile) error {
	for reader := jsonl.NewFileReader(source); ; {
		record, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return unreadableInput(file, err)
		case errors.Is(record.Fault, jsonl.ErrTooLarge):
			return fmt.Errorf("%s:%d: %w", inputName(file), record.Line, record.Fault)
		}
		// Text that is broken around the records counts as one that is not JSON.
		p.Add(profile.Record{Value: record.Text})
	}
}

// fromTopic takes each record's Kafka timestamp for its arrival.
func (o *draftOptions) fromTopic(cmd *cobra.Command) ([]draft.Draft, error) {
	topic, done, err := o.recorded.open(cmd)
	if err != nil {
		return nil, err
	}
	defer done()
	name := cmp.Or(o.name, topic.Name)
	byVersion := map[string]*profile.Profile{}
	err = topic.ReadMessages(cmd.Context(), func(r *gate.Message) error {
		if r.Value == nil {
			return nil
		}
		header, version := bytes.TrimSpace(r.Record().Version), ""
		if parsed, err := contract.ParseVersion(string(header)); err == nil {
			version = parsed.String()
		}
		if byVersion[version] == nil {
			if len(byVersion) == maxDraftVersions {
				return hint.With(fmt.Errorf("the records name more than %d versions", maxDraftVersions), "read fewer, with --since or --last")
			}
			byVersion[version] = &profile.Profile{}
		}
		record := profile.Record{Value: new(gate.Rules).JSON(header, r.Value), Unversioned: len(header) == 0}
		if r.Timestamp.UnixMilli() > 0 {
			record.Arrival = r.Timestamp
		}
		byVersion[version].Add(record)
		return nil
	})
	switch {
	case cmd.Context().Err() != nil:
		return nil, errInterrupted
	case err != nil:
		return nil, err
	case len(byVersion) == 0:
		return nil, hint.With(draft.ErrNoRecords, "the topic is empty, has only tombstones, or has nothing after --since")
	}
	var windows []profile.Window
	for version, p := range byVersion {
		windows = append(windows, profile.Window{Key: profile.Key{Topic: name, Version: version}, Profile: p})
	}
	return draft.FromWindows(windows, draft.Options{Owner: o.ownerOf(name, o.recorded.settings), WithValues: o.withValues})
}
