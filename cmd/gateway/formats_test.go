package main

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"contractgateway/internal/server"
)

// TestBinaryFormats gives its script these commands:
//
//	addresses                       sets the variables that name the servers
//	container OUT SCHEMA RECORDS    writes JSON Lines as an Avro container file
//	cut FILE                        removes a file's last byte
//	register ID SCHEMA              adds a schema to the Schema Registry at $REGISTRY
//	produce TOPIC ID HEX [VERSION]  sends one record with Confluent's framing
func TestBinaryFormats(t *testing.T) {
	t.Parallel()
	registry, stopped := srfake.New(), srfake.New()
	t.Cleanup(registry.Close)
	t.Cleanup(stopped.Close)
	stopped.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	settings := filepath.Join(t.TempDir(), "gateway.yaml")
	err := os.WriteFile(settings, []byte("schema_registry: {url: "+registry.URL()+"}\n"), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	gateway := startEmbedded(t, server.Options{ConfigFile: settings})
	producer, err := kgo.NewClient(kgo.SeedBrokers(gateway.Addr()), kgo.AllowAutoTopicCreation())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(producer.Close)
	runScript(t, "testdata/formats.txtar", gateway.HTTPAddr(), scriptCommands{
		"addresses": func(ts *testscript.TestScript, _ bool, _ []string) {
			ts.Setenv("GATEWAY_BROKERS", gateway.Addr())
			ts.Setenv("REGISTRY", registry.URL())
			ts.Setenv("STOPPED", stopped.URL())
			ts.Setenv("CONFIG", settings)
		},
		"container": writeContainer,
		"cut": func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Check(os.Truncate(ts.MkAbs(args[0]), int64(len(ts.ReadFile(args[0]))-1)))
		},
		"register": func(ts *testscript.TestScript, _ bool, args []string) {
			id, err := strconv.Atoi(args[0])
			ts.Check(err)
			language := map[string]sr.SchemaType{".avsc": sr.TypeAvro, ".proto": sr.TypeProtobuf}[filepath.Ext(args[1])]
			registry.SeedSchema("subject-"+args[0], 1, id, sr.Schema{Schema: ts.ReadFile(args[1]), Type: language})
		},
		"produce": func(ts *testscript.TestScript, _ bool, args []string) {
			id, err := strconv.ParseUint(args[1], 10, 32)
			ts.Check(err)
			value, err := hex.AppendDecode(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), []byte(args[2]))
			ts.Check(err)
			record := &kgo.Record{Topic: args[0], Value: value}
			if len(args) > 3 {
				record.Headers = []kgo.RecordHeader{{Key: "contract-version", Value: []byte(args[3])}}
			}
			ts.Check(producer.ProduceSync(t.Context(), record).FirstErr())
		},
	})
}

func writeContainer(ts *testscript.TestScript, _ bool, args []string) {
	var file bytes.Buffer
	writer, err := ocf.NewWriter(&file, avro.MustParse(ts.ReadFile(args[1])), ocf.WithCodec(ocf.DeflateCodec(1)), ocf.WithBlockCount(2))
	ts.Check(err)
	for line := range strings.Lines(ts.ReadFile(args[2])) {
		var record map[string]any
		ts.Check(json.Unmarshal([]byte(line), &record))
		ts.Check(writer.Encode(record))
	}
	ts.Check(writer.Close())
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), file.Bytes(), 0o600))
}

func TestSharedCases(t *testing.T) {
	cases, err := filepath.Abs("../../../shared/cases")
	if err != nil {
		t.Fatal(err)
	}
	_, err = os.Stat(cases)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("../shared is absent")
	}
	testscript.Run(t, testscript.Params{Files: []string{"testdata/cases.txtar"}, Cmds: scriptCommands{"status": requireStatus}, Setup: func(env *testscript.Env) error {
		return os.CopyFS(env.WorkDir, os.DirFS(cases))
	}})
}
