package validate_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bufbuild/protocompile"
	oracle "github.com/twmb/avro"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"contractgateway/contract"
	"contractgateway/validate"
)

// trip is a logical record. tripAvro and tripProto are its writer schemas.
type trip struct {
	ID     int64            `json:"id" avro:"id"`
	At     time.Time        `json:"at" avro:"at"`
	Status string           `json:"status" avro:"status"`
	Fare   float64          `json:"fare" avro:"fare"`
	Paid   bool             `json:"paid" avro:"paid"`
	Email  *string          `json:"email" avro:"email"`
	End    *stop            `json:"end" avro:"end"`
	Stops  []stop           `json:"stops" avro:"stops"`
	Fees   map[string]int32 `json:"fees" avro:"fees"`
}

type stop struct {
	City string `json:"city" avro:"city"`
	Wait *int32 `json:"wait" avro:"wait"`
}

const (
	tripAvro = `{"type":"record","name":"Trip","fields":[{"name":"id","type":"long"},
 {"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
 {"name":"status","type":{"type":"enum","name":"Status","symbols":["open","done","lost"]}},
 {"name":"fare","type":"double"},{"name":"paid","type":"boolean"},{"name":"email","type":["null","string"]},
 {"name":"end","type":["null",{"type":"record","name":"Stop","fields":[{"name":"city","type":"string"},{"name":"wait","type":["null","int"]}]}]},
 {"name":"stops","type":{"type":"array","items":"Stop"}},{"name":"fees","type":{"type":"map","values":"int"}}]}`
	tripProto = `syntax = "proto3"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
message Trip { int64 id = 1; google.protobuf.Timestamp at = 2; Status status = 3; double fare = 4; bool paid = 5;
 optional string email = 6; Stop end = 7; repeated Stop stops = 8; map<string, sint32> fees = 9; }
message Stop { string city = 1; google.protobuf.Int32Value wait = 2; }
enum Status { open = 0; done = 1; lost = 2; }`
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomTrip(random *rand.Rand) trip {
	randomStop := func() stop {
		return stop{oneOf(random, "Osaka", "Évora", "Rio", ""), oneOf(random, nil, new(int32(0)), new(int32(7)), new(int32(-1)))}
	}
	record := trip{
		ID: oneOf[int64](random, 1, 300, 0, -5, 1<<40), At: time.UnixMilli(random.Int64N(2e12)).UTC(),
		Status: oneOf(random, "open", "done", "lost"), Fare: oneOf(random, 0, 12, 0.1, -2.5, 1e21), Paid: oneOf(random, true, false),
		Email: oneOf(random, nil, new("a@example.com"), new("")), End: oneOf(random, nil, new(randomStop())),
		Stops: []stop{}, Fees: map[string]int32{},
	}
	for range random.IntN(3) {
		record.Stops = append(record.Stops, randomStop())
		record.Fees[oneOf(random, "toll", "tip")] = oneOf[int32](random, 0, 3, -1)
	}
	return record
}

// randomTripRules returns a contract's fields and policy. Each field has a rule that every trip passes, and stricter or unfitting ones.
func randomTripRules(random *rand.Rand) string {
	rule := func(name, lenient string, others ...string) string {
		switch random.IntN(12) {
		case 0:
			return ""
		case 1, 2:
			return name + ": " + oneOf(random, others...) + ", "
		}
		return name + ": " + lenient + ", "
	}
	stopFields := "fields: {city: " + oneOf(random, "string", "{type: string, min_length: 1, max_length: 5}", "{type: string, pattern: '^[A-Z]'}") + ", " +
		rule("wait", "{type: integer, max_null: 10%}", "integer", "{type: integer, min: 0, max_null: 50%}") + "}"
	return "policy: {unknown_fields: " + oneOf(random, "allow", "forbid") + "}\nfields: {" +
		rule("id", "int64", "int32", "string", "{type: integer, min: 1}") +
		rule("at", "timestamp", "integer", "date") +
		rule("status", "string", "{type: string, enum: [open, done]}", "integer") +
		rule("fare", "number", "integer", "{type: number, min: 0, max: 100}") +
		rule("paid", "boolean", "string") +
		rule("email", "{type: string, max_null: 2%}", "string", "{type: string, min_length: 3, max_null: 20%}") +
		rule("end", "{type: object, max_null: 30%, "+stopFields+"}", "{type: object, "+stopFields+"}", "string") +
		rule("stops", "{type: array, items: {type: object, "+stopFields+"}}", "{type: array, items: string}") +
		rule("fees", "{type: map, values: integer}", "{type: map, values: {type: integer, min: 1}}", "{type: object, fields: {toll: {type: integer, max_null: 5%}}}") +
		"unsent: " + oneOf(random, "{type: string, max_null: 1%}", "{type: integer, max_null: 99%}") + "}"
}

// tripEncoder returns a function that encodes a trip as JSON, Avro and Protobuf, without any of the gateway's code.
func tripEncoder(t *testing.T) func(trip) [3][]byte {
	must := func(encoded []byte, err error) []byte {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	sources := &protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(map[string]string{"trip.proto": tripProto})}
	files, err := (&protocompile.Compiler{Resolver: protocompile.WithStandardImports(sources)}).Compile(t.Context(), "trip.proto")
	must(nil, err)
	avroEncoder := oracle.MustParse(tripAvro)
	return func(record trip) [3][]byte {
		text, message := must(json.Marshal(record)), dynamicpb.NewMessage(files[0].Messages().Get(0))
		must(nil, protojson.Unmarshal(text, message))
		return [3][]byte{text, must(avroEncoder.Encode(record)), must(proto.MarshalOptions{Deterministic: true}.Marshal(message))}
	}
}

func TestSameRecordsGetTheSameVerdictsInEveryFormat(t *testing.T) {
	encode, avroWriter, protoWriter := tripEncoder(t), parseAvro(t, tripAvro), parseProto(t, tripProto)
	formats := [3]contract.Format{contract.FormatJSON, contract.FormatAvro, contract.FormatProtobuf}
	codes, good, nullsSeen := map[validate.Code]int{}, 0, 0
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		rules := randomTripRules(random)
		var validators [3]*validate.Validator
		var nulls [3][]validate.NullCount
		for i, format := range formats {
			validators[i] = compileDocument(t, header+"format: "+string(format)+"\n"+rules, "")
			nulls[i] = make([]validate.NullCount, len(validators[i].NullFields()))
		}
		checks := [3]func([]byte, *validate.Result) bool{
			validators[0].Validate, validators[1].Plan(avroWriter, true).Validate, validators[2].Plan(protoWriter, true).Validate,
		}
		var results [3]validate.Result
		for range 25 {
			payloads := encode(randomTrip(random))
			var verdicts [3]string
			for i := range formats {
				valid := checks[i](payloads[i], &results[i])
				results[i].AddNulls(nulls[i])
				verdicts[i] = fmt.Sprint(valid, results[i].Unknown, nulls[i], sortedViolations(&results[i]))
				if verdicts[i] != verdicts[0] {
					t.Fatalf("seed %d, %s\n%s\n%s: %s\njson: %s", seed, payloads[0], rules, formats[i], verdicts[i], verdicts[0])
				}
			}
			for _, violation := range results[0].Violations {
				codes[violation.Code]++
			}
			if len(results[0].Violations) == 0 {
				good++
			}
		}
		for _, count := range nulls[0] {
			nullsSeen += int(count.Nulls)
		}
	}
	if good < 200 || nullsSeen < 200 || len(codes) < 4 {
		t.Errorf("the records cover too little: %d good ones, %d nulls, and the violations %v", good, nullsSeen, codes)
	}
}

// sortedViolations ignores the order of violations, because encoders write a map's entries in any order.
func sortedViolations(r *validate.Result) string {
	var lines []string
	for _, v := range r.Violations {
		lines = append(lines, fmt.Sprintf("%s %s %s (%s)", v.Code, v.Field, v.Location, v.Expected))
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}
