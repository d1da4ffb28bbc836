//go:build e2e

package debezium

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/testing/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// The steps follow docs/guides/debezium.md.
func TestChangeCapture(t *testing.T) {
	s := startSite(t)
	var draft string
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"observe", s.observe},
		{"draft", func(t *testing.T) { draft = s.draft(t) }},
		{"enforce", func(t *testing.T) { s.enforce(t, draft) }},
		{"delete in bulk", s.deleteInBulk},
		{"rename a column", s.renameColumn},
		{"recover", func(t *testing.T) { s.recoverFromRename(t, draft) }},
		{"drop the old name", func(t *testing.T) { s.dropOldName(t, draft) }},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

// insert adds the orders from one id to another. One note in ten is null, and one in a hundred is a TOAST value.
func insert(column string, from, to int) string {
	return fmt.Sprintf(`INSERT INTO orders (id, ref, %s, total, placed, created, note)
		SELECT n, md5(n::text)::uuid, 'user' || n || '@example.com', (n * 37 %% 50000 - 500) / 100.0, date '2024-01-01' + n %% 365,
			timestamp '2024-01-01' + n %% 365 * interval '1 day 1.000123 seconds',
			CASE WHEN n %% 10 = 0 THEN NULL WHEN n %% 100 = 1 THEN repeat('long ', 1000) ELSE 'note ' || n END
		FROM generate_series(%d, %d) n;`, column, from, to)
}

func (s *site) observe(t *testing.T) {
	s.exec(t, `CREATE TABLE orders (id int PRIMARY KEY, ref uuid NOT NULL, email text NOT NULL, total numeric(10, 2) NOT NULL,
			placed date NOT NULL, created timestamp NOT NULL, note text);
		ALTER TABLE orders ALTER note SET STORAGE EXTERNAL;`+insert("email", 1, 1000))
	s.startConnector(t)
	s.kafka.AwaitRecords(t, topic, 1000)
	s.exec(t, insert("email", 1001, 1500)+`UPDATE orders SET total = total + 1 WHERE id <= 200; DELETE FROM orders WHERE id BETWEEN 201 AND 220`)
	s.awaitSameRows(t)
}

func (s *site) draft(t *testing.T) (draft string) {
	rig.Eventually(t, "a draft", func(ctx context.Context) (err error) {
		draft, err = s.command(ctx, "draft", "--live", topic)
		return err
	})
	c, _, err := contract.Parse("draft.yaml", []byte(draft))
	rig.Must(t, err)
	var columns []string
	for _, f := range c.Root.Fields {
		column := f.Name + " " + f.Types.String()
		if f.Scale != nil {
			column += fmt.Sprintf("(%d)", *f.Scale)
		}
		if f.MayBeNull() {
			column += " or null"
		}
		columns = append(columns, column)
	}
	const want = "id int32, ref uuid, email string, total decimal(2), placed date, created timestamp, note string or null"
	if got := strings.Join(columns, ", "); c.Envelope != contract.EnvelopeDebezium || c.Schema != nil || got != want {
		t.Fatalf("the draft has %s, want `envelope: debezium` and %s:\n%s", got, want, draft)
	}
	return draft
}

func (s *site) enforce(t *testing.T, draft string) {
	s.apply(t, draft)
	s.awaitStatus(t, `"mode": "enforce"`, `"reject"`)
	// The update leaves TOAST values alone, and a new primary key arrives as a delete and a create.
	s.exec(t, insert("email", 1501, 2000)+`UPDATE orders SET placed = placed + 1 WHERE id BETWEEN 1301 AND 1500; UPDATE orders SET id = 9999 WHERE id = 2`)
	s.awaitSameRows(t)
	s.awaitCounted(t)
	s.wantPages(t)
}

func (s *site) deleteInBulk(t *testing.T) {
	s.exec(t, `DELETE FROM orders WHERE id BETWEEN 300 AND 1300`)
	s.awaitSameRows(t)
	s.awaitCounted(t)
	// An incident would have been opened by the pass that counted the deletes, or the one after it.
	s.exec(t, insert("email", 2001, 2010))
	s.awaitSameRows(t)
	s.awaitCounted(t)
	incidents, err := s.command(t.Context(), "incidents", "list", "--all")
	if err != nil || !strings.Contains(incidents, "no incidents") {
		t.Fatalf("the deletes led to an incident (%v):\n%s", err, incidents)
	}
	s.wantPages(t)
}

func (s *site) renameColumn(t *testing.T) {
	// One transaction has rows with either name, so that Connect sends both again when its task is restarted.
	s.exec(t, `UPDATE orders SET total = 1 WHERE id BETWEEN 1 AND 20;
		ALTER TABLE orders RENAME email TO contact;
		UPDATE orders SET total = 2 WHERE id BETWEEN 11 AND 30;
		DELETE FROM orders WHERE id BETWEEN 25 AND 35;`+insert("contact", 2011, 2050))
	trace := s.connect.AwaitTask(t, connector, "FAILED")
	if !strings.Contains(trace, "InvalidRecordException") && !strings.Contains(trace, "invalid records") {
		t.Errorf("the task failed for another reason:\n%s", trace)
	}
	page := s.wantPages(t, "opened")
	if !strings.Contains(page, "email") || strings.Contains(page, "@example.com") || strings.Contains(page, "after.") {
		t.Errorf("the page should name the column email, without its values or its envelope: %s", page)
	}
	if !strings.Contains(page, `"kind":"violations"`) {
		t.Errorf("the page should say that records break the contract: %s", page)
	}
	for _, record := range s.kafka.Read(t, topic) {
		if readEvent(t, record.Value).After["contact"] != nil {
			t.Fatalf("a row without the column email is in the topic at offset %d", record.Offset)
		}
	}
	s.exec(t, `UPDATE orders SET total = 3 WHERE id BETWEEN 15 AND 50`)
}

func (s *site) recoverFromRename(t *testing.T, draft string) {
	c, _, err := contract.Parse("draft.yaml", []byte(draft))
	rig.Must(t, err)
	email := c.Root.Fields[2]
	email.Nullable, email.Optional = true, true
	c.Root.Fields = append(c.Root.Fields, &contract.Field{Name: "contact", Types: contract.TypeString, Nullable: true, Optional: true})
	s.apply(t, contract.Print(c, nil)+"rules:\n  has_address: has(value.email) || has(value.contact)\n", "--force")
	s.connect.RestartTask(t, connector)
	s.awaitSameRows(t)

	// The incident resolves once a good record arrives a null_window after the last bad one.
	next := 3000
	rig.Eventually(t, "the incident to resolve", func(ctx context.Context) error {
		next++
		s.exec(t, insert("contact", next, next))
		open, err := s.command(ctx, "incidents", "list")
		if err == nil && !strings.Contains(open, "no ") {
			return fmt.Errorf("it is open:\n%s", open)
		}
		return err
	})
	s.wantPages(t, "opened", "resolved")
	s.awaitSameRows(t)

	listed, err := s.command(t.Context(), "drift", "list", "--all", "--json")
	rig.Must(t, err)
	var drift struct{ Events []driftEvent }
	rig.Must(t, json.Unmarshal([]byte(listed), &drift))
	seen := slices.DeleteFunc(drift.Events, func(e driftEvent) bool { return e.Source == "revision" })
	if !slices.Equal(seen, []driftEvent{{"renamed", "email", "traffic"}}) {
		t.Errorf("the records should have caused one drift event, for the rename:\n%s", listed)
	}
}

type driftEvent struct{ Change, Field, Source string }

func (s *site) dropOldName(t *testing.T, draft string) {
	s.apply(t, strings.Replace(draft, "email:", "contact:", 1), "--force")
	s.exec(t, insert("contact", 8000, 8100))
	s.awaitSameRows(t)
	s.awaitCounted(t)
	s.wantPages(t, "opened", "resolved")
}
