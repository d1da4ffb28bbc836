//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/ops"
	"contractgateway/internal/testing/e2e/rig"
)

// postRecords publishes records over HTTP and returns the result for each record. If the response has no such
// results, the error holds the response body.
func postRecords(ctx context.Context, url, body string) ([]ops.RecordResult, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	var receipt ops.Receipt
	if err != nil || json.Unmarshal(text, &receipt) != nil || receipt.Records == nil {
		return nil, errors.Join(err, errors.New(string(text)))
	}
	return receipt.Records, nil
}

func TestPublishingContinuesWhileAPartitionHasNoLeader(t *testing.T) {
	t.Parallel()
	kafka := rig.StartCluster(t, rig.ClusterOptions{Brokers: 2, Properties: map[string]string{"default.replication.factor": "1", "min.insync.replicas": "1"}})
	topic := rig.Name("clicks")
	kafka.CreateTopic(t, topic, 2, nil)
	alive := int32(slices.Index(kafka.Leaders(t, topic), 1))
	// One gateway has published before the broker stops, and the other has not.
	var urls []string
	for range 2 {
		gateway := kafka.StartGateway(t, rig.GatewayOptions{Config: "defaults: {mode: observe}"})
		urls = append(urls, gateway.URL+"/api/v1/topics/"+topic+"/records")
	}
	_, err := postRecords(rig.Context(t), urls[0], "{}")
	rig.Must(t, err)

	kafka.Brokers[1].Stop(t)
	direct, err := kgo.NewClient(kgo.SeedBrokers(kafka.Brokers[0].Addr(rig.Plaintext)))
	rig.Must(t, err)
	defer direct.Close()
	rig.Eventually(t, "a partition without a leader", func(ctx context.Context) error {
		request := kmsg.NewPtrMetadataRequest()
		request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
		response, err := request.RequestWith(ctx, direct)
		if err == nil && !slices.ContainsFunc(response.Topics[0].Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader < 0 }) {
			err = errors.New("each has one")
		}
		return err
	})

	// Java's partitioner sends the key "21" to partition 0 of 2, and "abc" to partition 1.
	keys, published := []string{"21", "abc"}, 0
	for _, url := range slices.Backward(urls) {
		for _, query := range append(slices.Repeat([]string{""}, 10), "?key="+keys[alive]) {
			records, err := postRecords(rig.Context(t), url+query, "{}")
			rig.Must(t, err)
			if r := records[0]; r.State != ops.RecordPublished || *r.Partition != alive {
				t.Fatalf("%s: %+v", query, r)
			}
			published++
		}
	}
	records, err := postRecords(rig.Context(t), urls[0]+"?key_field=id", fmt.Sprintf(`{"id":%q}{"id":%q}`, keys[1-alive], keys[alive]))
	rig.Must(t, err)
	if records[0].State != ops.RecordFailed || records[1].State != ops.RecordPublished || *records[1].Offset < int64(published) {
		t.Errorf("a key for each partition: %+v", records)
	}
}

func TestIdleHTTPConnectionsLeaveFilesForKafkaProducers(t *testing.T) {
	t.Parallel()
	const openFiles = 256
	binary, err := rig.GatewayBinary()
	rig.Must(t, err)
	kafka, topic, ports := rig.Shared(t), rig.Name("clicks"), rig.ReservePorts(t)
	kafka.CreateTopic(t, topic, 1, nil)
	gateway := rig.Command(context.Background(), "sh", "-c", fmt.Sprint("ulimit -n ", openFiles, ` && exec "$@"`), "sh",
		binary, "serve", "--brokers", kafka.Bootstrap(rig.Plaintext), "--http", ports.Addr(0), "--listen", ports.Addr(1))
	gateway.Dir, gateway.Env = t.TempDir(), []string{}
	rig.Must(t, gateway.Start())
	t.Cleanup(func() {
		_ = gateway.Process.Kill()
		_ = gateway.Wait()
	})
	probe := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: rig.Timeout}
	ready := func(context.Context) error {
		response, err := probe.Get("http://" + ports.Addr(0) + "/readyz")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return errors.New(response.Status)
		}
		return nil
	}
	rig.Eventually(t, "the gateway", ready)

	for range 4 * openFiles {
		conn, err := net.Dial("tcp", ports.Addr(0))
		rig.Must(t, err)
		defer conn.Close()
		_, _ = io.WriteString(conn, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n") // The gateway may have closed the connection.
	}
	rig.Must(t, ready(t.Context()))
	producer, err := kgo.NewClient(kgo.SeedBrokers(ports.Addr(1)))
	rig.Must(t, err)
	defer producer.Close()
	rig.Must(t, producer.ProduceSync(rig.Context(t), &kgo.Record{Topic: topic, Value: []byte("{}")}).FirstErr())
}
