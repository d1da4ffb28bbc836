package schemas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/logonce"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/wait"
	"contractgateway/internal/format/schema"
)

const (
	// confirmAfter gives a follower time to learn of a schema that was just registered with the leader.
	confirmAfter = 500 * time.Millisecond
	// maxReferences limits one schema's direct and indirect references, and so their depth too.
	maxReferences = 200
)

var errCyclic = errors.New("its references form a cycle")

// registered is the Schema Registry's description of a schema.
type registered struct {
	Subject    string               `json:"subject"`
	Schema     string               `json:"schema"`
	SchemaType string               `json:"schemaType"`
	References []sr.SchemaReference `json:"references"`
}

// fetch reads a schema and its references.
func (c *client) fetch(ctx context.Context, k key) (source schema.Source, err error) {
	defer func() {
		if errors.Is(err, errRefused) {
			c.refusals.Report(logonce.Entry{Level: slog.LevelWarn, Message: "a schema id cannot be looked up; " + hint.Of(err), Err: err})
		}
	}()
	root, subject, err := c.find(ctx, k)
	if errors.Is(err, errUnknown) {
		if !wait.For(ctx, confirmAfter) {
			return source, errLimited
		}
		root, subject, err = c.find(ctx, k)
	}
	if err != nil {
		return source, err
	}
	r := resolver{client: c, seen: map[sr.SchemaReference]bool{}}
	within, err := c.contextOfSchema(ctx, k.id, root, subject)
	if err == nil {
		err = r.follow(ctx, root, within)
	}
	format := schema.Format(strings.ToLower(cmp.Or(root.SchemaType, "AVRO")))
	return schema.Source{Format: format, Text: root.Schema, References: r.references}, err
}

// find returns a schema, and the subject under which it was found. Confluent's registry looks for an unqualified
// subject in every context, and for a qualified one only in its own (getSchemaKeyUsingContexts in its source).
// So a schema that another naming strategy registered needs a second request, which names only the context.
func (c *client) find(ctx context.Context, k key) (found registered, subject string, err error) {
	subjects := []string{qualify(c.context, k.topic+"-value"), qualify(c.context, "")}
	if k.id.IsGUID || k.topic == "" {
		subjects = subjects[1:]
	}
	for _, subject = range subjects {
		found, err = get[registered](ctx, c, pathOf(k.id), sr.Subject(subject))
		if !errors.Is(err, errUnknown) {
			break
		}
	}
	return found, subject, err
}

func pathOf(id ID) string {
	if id.IsGUID {
		return "/schemas/guids/" + id.String()
	}
	return "/schemas/ids/" + id.String()
}

// contextOfSchema returns the context to which a schema's unqualified references belong.
func (c *client) contextOfSchema(ctx context.Context, id ID, root registered, subject string) (string, error) {
	switch {
	case root.Subject != "":
		return cmp.Or(contextOf(root.Subject), c.context), nil
	case len(root.References) == 0, !id.IsGUID && (c.context != "" || subject == ""):
		return c.context, nil
	}
	type place struct {
		Subject string `json:"subject"`
		Context string `json:"context"`
	}
	path := pathOf(id) + "/versions"
	if id.IsGUID {
		path = pathOf(id) + "/ids"
	}
	places, err := get[[]place](ctx, c, path, sr.Subject(subject), sr.ShowDeleted)
	if errors.Is(err, errOutage) || errors.Is(err, errLimited) {
		return "", err
	}
	// A registry without contexts may lack these calls.
	if len(places) == 0 || slices.Contains(places, place{Context: cmp.Or(c.context, ".")}) {
		return c.context, nil
	}
	return cmp.Or(places[0].Context, contextOf(places[0].Subject)), nil
}

func qualify(context, subject string) string {
	if context == "" || context == "." || contextOf(subject) != "" {
		return subject
	}
	return ":" + context + ":" + subject
}

// contextOf returns the context in a subject of the form :.CONTEXT:NAME, or else "".
func contextOf(subject string) string {
	if !strings.HasPrefix(subject, ":.") {
		return ""
	}
	name, _, _ := strings.Cut(subject[1:], ":")
	return name
}

// resolver collects the references of one schema.
type resolver struct {
	client     *client
	references []schema.Reference
	// seen is false for a reference whose own references are still being followed.
	seen map[sr.SchemaReference]bool
	size int
}

func (r *resolver) follow(ctx context.Context, from registered, within string) error {
	if from.Schema == "" {
		return hint.With(fmt.Errorf("%w: its response holds no schema", errRefused), "check schema_registry.url")
	}
	r.size += len(from.Schema)
	for _, ref := range from.References {
		r.size += len(ref.Name)
	}
	if r.size > schema.MaxText {
		return errTooLarge
	}
	for _, ref := range from.References {
		ref.Subject = qualify(within, ref.Subject)
		finished, seen := r.seen[ref]
		switch {
		case finished:
			continue
		case seen:
			return errCyclic
		case len(r.seen) >= maxReferences:
			return errTooLarge
		}
		r.seen[ref] = false
		// Dots are escaped too, so that a subject named ".." stays in its place in the path.
		path := fmt.Sprintf("/subjects/%s/versions/%d", strings.ReplaceAll(url.PathEscape(ref.Subject), "..", "%2E%2E"), ref.Version)
		used, err := get[registered](ctx, r.client, path, sr.ShowDeleted)
		if errors.Is(err, errUnknown) {
			err = errRefused
		}
		if errors.Is(err, errRefused) {
			return hint.With(fmt.Errorf("read version %d of the referenced subject %s: %w", ref.Version, text.Quote(ref.Subject), err),
				"check that the referenced subjects exist, and that the gateway's user may read them")
		}
		if err == nil {
			err = r.follow(ctx, used, contextOf(ref.Subject))
		}
		if err != nil {
			return err
		}
		r.seen[ref] = true
		// If two versions are used under one name, the first wins, as it does in Confluent's clients.
		if !slices.ContainsFunc(r.references, func(other schema.Reference) bool { return other.Name == ref.Name }) {
			r.references = append(r.references, schema.Reference{Name: ref.Name, Text: used.Schema})
		}
	}
	return nil
}
