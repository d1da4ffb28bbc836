package server

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/health/tally"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/api"
)

// post returns the status, and each record's state or else the problem's detail.
func (s *site) post(server *Server, target, token, body string, headers ...string) (string, api.Problem) {
	s.Helper()
	topic, query, _ := strings.Cut(target, "?")
	status, text := s.ask(server, http.MethodPost, "/api/v1/topics/"+topic+"/records?"+query, token, body,
		append([]string{"Contract-Version: 1", "Content-Type: application/x-www-form-urlencoded"}, headers...)...)
	var answer api.Problem
	s.must(json.Unmarshal([]byte(text), &answer))
	summary := fmt.Sprint(status)
	for _, r := range answer.Records {
		summary += fmt.Sprintf(" %d:%s", r.Line, r.State)
	}
	if answer.Records == nil {
		summary += " " + answer.Detail
	}
	return summary, answer
}

func (s *site) stored(server *Server, topic string) (values []string) {
	all, err := server.kafka.Reader.Open(s.Context(), topic, time.Time{})
	s.must(err)
	s.must(all.Read(s.Context(), func(r *kgo.Record) error {
		values = append(values, string(r.Value))
		return nil
	}))
	return values
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func TestPublishingTakesBodiesAsPeopleSendThem(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	cluster := s.kafka()
	s.write("gateway.yaml", tokensYAML)
	server := s.start()
	for _, c := range [][3]string{
		{goodOrder, "200 1:published"},
		{"\uFEFF" + goodOrder + "\r\n\r\n" + goodOrder + "\r\n", "200 1:published 3:published"},
		{goodOrder + goodOrder, "200 1:published 1:published"}, // curl -d @FILE drops line breaks.
		{"[\n" + goodOrder + ",\n" + goodOrder + "]", "200 2:published 3:published"},
		{"\xff\xfe" + strings.Join(strings.Split(goodOrder, ""), "\x00") + "\x00", "422 cannot read the body: it is UTF-16"},
		{gzipped(goodOrder), "200 1:published", "gzip"},
		{gzipped(strings.Repeat(" ", 5<<20)), "413 the body decompresses", "gzip"},
		{goodOrder, "400 the body is not valid gzip", "gzip"},
		{goodOrder, "415 ", "br"},
		{" \n", "422 the body has no record"},
		{"[" + goodOrder, "422 line 1 of the body: the file ends before"},
		{strings.Repeat("{}\n", 10_001), "422 the body has over 10000"},
		{goodOrder + "\n" + `{"total":1,"pad":"` + strings.Repeat("x", 2<<20) + `"}`, "422 the record on line 2 does not suit its topic: it is too large"},
		{"total=1", "422 1:rejected"},
	} {
		if got, _ := s.post(server, "orders", publishToken, c[0], "Content-Encoding: "+c[2]); !strings.HasPrefix(got, c[1]) {
			t.Errorf("%.40q: %s, want %s", c[0], got, c[1])
		}
	}
	if got := s.stored(server, "orders"); !slices.Equal(got, slices.Repeat([]string{goodOrder}, 8)) {
		t.Errorf("the topic holds %q", got)
	}
	for _, c := range [][3]string{
		{"refunds", publishToken, `403 the token "shop" may publish only to orders`},
		{"refunds", adminToken, "404 there is no topic `refunds`"},
		{"dead-letter.orders", adminToken, "422 only the gateway"},
		{"_gateway.replays", adminToken, "422 only the gateway"},
		{"orders?key_field=id", adminToken, "422 the record on line 1 has no string or number in `id`"},
	} {
		if got, _ := s.post(server, c[0], c[1], goodOrder); !strings.HasPrefix(got, c[2]) {
			t.Errorf("%s: %s, want %s", c[0], got, c[2])
		}
	}

	cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		sent, answer := request.(*kmsg.ProduceRequest).Topics[0], request.ResponseKind().(*kmsg.ProduceResponse)
		answer.Topics = []kmsg.ProduceResponseTopic{{Topic: sent.Topic, TopicID: sent.TopicID,
			Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}}}}
		return answer, nil, true
	})
	if got, _ := s.post(server, "orders", publishToken, goodOrder); got != "503 1:failed" {
		t.Errorf("a record that Kafka refuses: %s", got)
	}
}

func TestPublishingFollowsThePolicy(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	cluster := s.kafka()
	for topic, policy := range map[string]string{"strict": "on_violation: reject", "watched": "mode: observe"} {
		s.must(cluster.CreateTopic(topic, 1, nil))
		s.write("contracts/"+topic+".yaml", strings.Replace(ordersContract, "orders", topic, 1)+"policy: {"+policy+"}")
	}
	s.must(cluster.CreateTopic("keyed", 1000, nil))
	counted := map[string][4]int64{}
	s.options.onCounts = func(all []tally.Counts) {
		for _, c := range all {
			sum := counted[c.Topic+" "+c.Producer]
			counted[c.Topic+" "+c.Producer] = [4]int64{sum[0] + c.Accepted, sum[1] + c.Flagged, sum[2] + c.Diverted, sum[3] + c.Rejected}
		}
	}
	server := s.start()
	for topic, want := range map[string]string{"orders": "422 1:published 2:rejected", "strict": "422 1:withheld 2:rejected", "watched": "200 1:published 2:published"} {
		got, answer := s.post(server, topic, "", goodOrder+"\n"+badOrder, "contract-producer: shop")
		if got != want {
			t.Fatalf("%s: %s, want %s", topic, got, want)
		}
		if bad := answer.Records[1]; bad.Owner != "payments" || bad.Violations[0].Field != "total" || strings.Contains(answer.Detail, "4111") {
			t.Errorf("%s answers %+v", topic, answer)
		}
		if stored := s.stored(server, topic); len(stored) != strings.Count(want, "published") {
			t.Errorf("%s holds %q", topic, stored)
		}
	}
	var letter ops.LetterDetail
	_, text := s.ask(server, http.MethodGet, "/api/v1/topics/orders/dead-letters/0:0", "", "")
	s.must(json.Unmarshal([]byte(text), &letter))
	if letter.Outcome != "rejected" || letter.Producer != "shop" || letter.Record.Value.Text != badOrder {
		t.Errorf("the dead letter is %s", text)
	}

	// Kafka's own tests give murmur2 as -973932308 for "21" and -790332482 for "foobar".
	_, byField := s.post(server, "keyed?key_field=id", "", `{"id":21}{"id":"foo\u0062ar"}`)
	_, byQuery := s.post(server, "keyed?key=21", "", "{}")
	for i, r := range append(byField.Records, byQuery.Records...) {
		if hash := []int32{-973932308, -790332482, -973932308}[i]; *r.Partition != hash&0x7fffffff%1000 {
			t.Errorf("key %d went to partition %d", i, *r.Partition)
		}
	}
	server.Close()
	if want := "map[keyed local:[3 0 0 0] orders shop:[1 0 0 1] strict shop:[0 0 0 1] watched shop:[1 1 0 0]]"; fmt.Sprint(counted) != want {
		t.Errorf("accepted, flagged, diverted and rejected are %v, want %s", counted, want)
	}
}
