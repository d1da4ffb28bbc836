package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/format/confluent"
	"contractgateway/internal/format/jsonl"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/draft"
	"contractgateway/internal/health/profile"
)

// maxDraftVersions bounds the versions that one topic's records may name.
const maxDraftVersions = 32

func (o *draftOptions) fromFiles(cmd *cobra.Command, files []string) ([]draft.Draft, error) {
	owner := o.ownerOf(o.name)
	if err := checkDraftNames(o.name, owner); err != nil {
		return nil, err
	}
	p := o.newProfile()
	err := readFiles(cmd, files, nil, func(file string, source io.Reader) error { return profileFile(file, source, p) })
	if err != nil {
		return nil, err
	}
	if p.Records == 0 {
		return nil, hint.With(draft.ErrNoRecords, recordFormats+", or an Avro container file")
	}
	return draft.FromWindows([]profile.Window{{Key: profile.Key{Topic: o.name, Version: o.version}, Profile: p}}, o.forOwner(owner))
}

// newProfile returns an empty profile that follows --event-type.
func (o *draftOptions) newProfile() *profile.Profile {
	by, _ := draft.ParseEventType(o.eventType) // The method check has refused a bad value.
	return profile.SplitOn(by)
}

func (o *draftOptions) forOwner(owner string) draft.Options {
	return draft.Options{Owner: owner, WithValues: o.withValues, EventType: o.eventType}
}

func (o *draftOptions) ownerOf(topic string) string {
	return cmp.Or(o.owner, o.kafka.settings.Rules.Resolve(topic, nil, time.Now()).Owner)
}

// checkDraftNames fails if the topic or the owner is not allowed in a contract.
// It lets the command report a bad name before it reads any records.
func checkDraftNames(topic, owner string) error {
	empty := &contract.Contract{Topic: topic, Version: contract.Version{Major: 1}, Owner: owner, Format: contract.FormatOpaque}
	_, _, err := contract.Parse("the draft", []byte(contract.Print(empty, nil)))
	if mistake, ok := errors.AsType[*yamlfile.Error](err); ok {
		return hint.With(errors.New(mistake.Cause), mistake.Remedy)
	}
	return err
}

func profileJSON(file string, source io.Reader, p *profile.Profile) error {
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
		// A syntax error between records is profiled as one record that is not JSON.
		p.Add(profile.Record{Value: record.Text})
	}
}

// fromTopic drafts a contract for each version in a topic. It uses each record's Kafka timestamp as the arrival time.
func (o *draftOptions) fromTopic(cmd *cobra.Command) ([]draft.Draft, error) {
	name := cmp.Or(o.name, o.kafka.topic)
	byVersion := map[string]*profile.Profile{}
	cache, err := o.kafka.openSchemas()
	if err != nil {
		return nil, err
	}
	if cache != nil {
		defer cache.Close()
	}
	var unresolved int64
	err = o.kafka.read(cmd, func(r *gate.Message) error {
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
			byVersion[version] = o.newProfile()
		}
		writer, payload, err := findWriter(cmd.Context(), cache, name, r)
		if err != nil {
			return err
		}
		record := profile.Record{Value: payload, Writer: writer, Framed: true}
		if writer == nil {
			record = profile.Record{Value: confluent.Payload(r.Value), Unversioned: len(header) == 0}
			_, unframed := confluent.Parse(r.Value, r.Record().SchemaID)
			if cache == nil && unframed == nil && !json.Valid(record.Value) {
				unresolved++
			}
		}
		record.Headers = r.Record().Headers
		if r.Timestamp.UnixMilli() > 0 {
			record.Arrival = r.Timestamp
		}
		byVersion[version].Add(record)
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case len(byVersion) == 0:
		return nil, hint.With(draft.ErrNoRecords, "the topic is empty, has only tombstones, or has nothing after --since")
	}
	if unresolved > 0 {
		cmd.PrintErrf("warning: found what looks like a schema id in %s; to draft Avro or Protobuf, %s\n", text.Count(unresolved, "record"), nameSchemaRegistry)
	}
	var windows []profile.Window
	for version, p := range byVersion {
		windows = append(windows, profile.Window{Key: profile.Key{Topic: name, Version: version}, Profile: p})
	}
	return draft.FromWindows(windows, o.forOwner(o.ownerOf(name)))
}
