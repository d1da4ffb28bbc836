package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/config"
	"contractgateway/internal/health/draft"
	"contractgateway/internal/web/api"
)

// draftOptions holds the flags of `gateway draft`.
type draftOptions struct {
	name, live, owner, version, out, eventType string
	all, withValues                            bool
	kafka                                      *topicInput
}

func newDraftCommand() *cobra.Command {
	var o draftOptions
	cmd := &cobra.Command{
		Use:   "draft (--name TOPIC [FILE...] | --topic TOPIC | --live TOPIC | --all --out DIR)",
		Short: "Write a contract from records",
		Long: "Write a contract from the records in files, the records in a Kafka topic, or the traffic\n" +
			"that a running gateway has seen.\n\n" +
			"A file holds JSON Lines, a JSON array or pretty-printed records, or is an Avro container\n" +
			"file. Without a file, or for -, standard input is read. For a topic in Avro or Protobuf,\n" +
			"name its Schema Registry with --schema-registry or --config.\n\n" +
			"The draft has event types if the records show them, and describes only the row of a\n" +
			"Debezium change event or of Kafka Connect's wrapper.\n\n" +
			"The exit status is 1 if a draft would reject some of the records that it was made from.\n" +
			"That happens if some of them are not well-formed JSON, or lack the event type that the rest have.",
		Example: "  gateway draft --name orders --owner payments orders.jsonl > orders.yaml\n" +
			"  gateway draft --topic orders --brokers kafka:9092\n  gateway draft --all --out contracts",
		RunE: o.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&o.name, "name", "", "the `TOPIC` that the draft is for")
	flags.StringVar(&o.live, "live", "", "draft this `TOPIC` from a running gateway's profile")
	flags.BoolVar(&o.all, "all", false, "draft every topic without a contract that a running gateway has seen")
	flags.StringVar(&o.out, "out", "", "write a file for each draft into this `DIR`, unless the folder already has that version")
	flags.StringVar(&o.owner, "owner", "", "the `NAME` of the owner, in place of the one from gateway.yaml")
	flags.StringVar(&o.version, "version", "", "the `VERSION` of the records in files, or the one to print if a topic has several")
	flags.BoolVar(&o.withValues, "with-values", false, "quote enums and ranges from the records in comments; check them before you commit the draft")
	flags.StringVar(&o.eventType, "event-type", "", "the `DISCRIMINATOR` of the event types: a field's path, header:NAME, schema_name, or none (default: find it)")
	o.kafka = addTopicFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("live", "all", "topic")
	cmd.MarkFlagsMutuallyExclusive("live", "all", "name")
	cmd.MarkFlagsMutuallyExclusive("all", "version")
	return remote(cmd)
}

func (o *draftOptions) check(cmd *cobra.Command, files []string) error {
	if o.version != "" {
		version, err := contract.ParseVersion(o.version)
		if err != nil {
			return usageError(cmd, fmt.Errorf("--version: %w", err))
		}
		o.version = version.String()
	}
	if _, err := draft.ParseEventType(o.eventType); err != nil {
		return usageError(cmd, fmt.Errorf("--event-type: %w", err))
	}
	live := o.live != "" || o.all
	switch {
	case live && len(files) > 0:
		return usageError(cmd, errors.New("a live draft takes no files"))
	case o.all && o.eventType != "" && o.eventType != draft.NoEvents:
		return usageError(cmd, errors.New("with --all, --event-type can only be none; name a topic's discriminator with --live"))
	case o.all && o.out == "":
		return usageError(cmd, errors.New("--all needs --out DIR"))
	case !live && o.name == "" && o.kafka.topic == "":
		return missing(cmd, "--name TOPIC for files, or --topic, --live or --all")
	}
	return o.kafka.prepare(cmd, files)
}

func (o *draftOptions) run(cmd *cobra.Command, files []string) error {
	if err := o.check(cmd, files); err != nil {
		return err
	}
	drafts, err := o.drafts(cmd, files)
	if err == nil && !o.all {
		drafts, err = o.choose(cmd, drafts)
	}
	if err != nil {
		return err
	}
	report := draftReport{Drafts: []draftResult{}}
	for _, d := range drafts {
		report.Drafts = append(report.Drafts, draftResult{Draft: d})
	}
	if o.out != "" {
		if err := report.write(o.out); err != nil {
			return err
		}
	}
	return report.print(cmd, o.out != "")
}

func (o *draftOptions) drafts(cmd *cobra.Command, files []string) (drafts []draft.Draft, err error) {
	switch {
	case o.kafka.topic != "":
		return o.fromTopic(cmd)
	case o.name != "":
		return o.fromFiles(cmd, files)
	case o.all:
		return o.fromAllTraffic(cmd)
	}
	live, err := call(cmd, api.GetDrafts, o.request(o.live))
	for _, d := range live.Drafts {
		drafts = append(drafts, d.Draft)
	}
	return drafts, err
}

func (o *draftOptions) request(topic string) api.DraftsRequest {
	return api.DraftsRequest{Topic: topic, Owner: o.owner, WithValues: o.withValues, EventType: o.eventType}
}

// fromAllTraffic drafts every profiled topic that has no contract, of its own or of a family. If a topic has one and its
// records name another version, it only warns. That version may be a producer's mistake, and
// applying a draft of it could replace the topic's owner and policy.
func (o *draftOptions) fromAllTraffic(cmd *cobra.Command) (drafts []draft.Draft, err error) {
	profiled, err := call(cmd, api.ListProfiledTopics, struct{}{})
	if err != nil {
		return nil, err
	}
	published, err := call(cmd, api.ListContracts, api.ContractsRequest{})
	if err != nil {
		return nil, err
	}
	versions := map[string][]string{}
	var families config.Families
	for _, r := range published.Contracts {
		if policyfile.IsGlob(r.Topic) {
			families = append(families, r.Topic)
		}
		versions[r.Topic] = append(versions[r.Topic], r.Version.String())
	}
	for _, topic := range profiled.Topics {
		live, err := call(cmd, api.GetDrafts, o.request(topic))
		if err != nil {
			return nil, err
		}
		known := versions[topic]
		if len(known) == 0 {
			known = versions[families.Of(topic)]
		}
		for _, d := range live.Drafts {
			switch {
			case len(known) == 0:
				drafts = append(drafts, d.Draft)
			case !slices.Contains(known, d.Version):
				cmd.PrintErrf("warning: %[1]s has a contract, but none for version %[2]s (%[3]s); "+
					"if that version is meant, see `gateway draft --live %[1]s --version %[2]s`\n", printable(topic), printable(d.Version), text.Count(d.Records, "record"))
			}
		}
	}
	return drafts, nil
}

// choose picks the draft that --version names. Without that flag it keeps all of a
// topic's drafts, or only the highest version if the YAML goes to standard output.
func (o *draftOptions) choose(cmd *cobra.Command, drafts []draft.Draft) ([]draft.Draft, error) {
	if len(drafts) == 0 {
		return nil, hint.With(draft.ErrNoRecords, "the topic has had only tombstones")
	}
	var versions []string
	for _, d := range drafts {
		versions = append(versions, d.Version)
	}
	at := slices.Index(versions, o.version)
	switch {
	case at >= 0:
		return drafts[at : at+1], nil
	case o.version != "":
		return nil, hint.With(fmt.Errorf("no record has version %s", o.version), "choose one of: "+strings.Join(versions, ", "))
	case len(drafts) > 1 && o.out == "" && !wantsJSON(cmd):
		cmd.PrintErrf("The records have versions %s. This is the highest; choose with --version, or write all with --out.\n", strings.Join(versions, ", "))
		return drafts[len(drafts)-1:], nil
	}
	return drafts, nil
}

type draftReport struct {
	Drafts []draftResult `json:"drafts"`
}

type draftResult struct {
	draft.Draft
	// File is the contract's path under --out. Kept is set if the file already existed and was not changed.
	File string `json:"file,omitzero"`
	Kept bool   `json:"kept,omitzero"`
}

// write saves the drafts in dir. It never replaces a contract, because somebody may have edited that file.
func (r *draftReport) write(dir string) error {
	existing, err := openFolder(dir)
	if err != nil {
		return err
	}
	for i := range r.Drafts {
		d := &r.Drafts[i]
		c, _, err := contract.Parse("the draft of "+d.Topic, []byte(d.YAML))
		if err != nil {
			return err
		}
		old := sameVersion(existing, c)
		if old != nil {
			d.File, d.Kept = old.File, true
			continue
		}
		d.File = freeName(dir, c)
		if err := writeContract(d.File, d.YAML); err != nil {
			return err
		}
	}
	return nil
}

func writeDraftFiles(out *output, r *draftReport) {
	if len(r.Drafts) == 0 {
		out.line("The gateway has seen no topic without a contract.")
	}
	for _, d := range r.Drafts {
		if d.Kept {
			out.line("kept   %s; delete it to draft it again", d.File)
		} else {
			out.line("wrote  %s from %s", d.File, text.Count(d.Records, "record"))
		}
	}
}

func (r *draftReport) print(cmd *cobra.Command, written bool) (err error) {
	if written {
		err = printResult(cmd, r, writeDraftFiles)
	} else {
		err = printDocument(cmd, r, r.Drafts[0].YAML)
	}
	if err != nil {
		return err
	}
	for _, d := range r.Drafts {
		if d.Rejected > 0 && !d.Kept {
			cmd.PrintErrf("warning: the draft of %s would reject %s of %s; its first lines say why\n",
				printable(d.Topic), text.Number(d.Rejected), text.Count(d.Records, "record"))
			err = errFindings
		}
	}
	return err
}
