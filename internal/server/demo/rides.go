package demo

import (
	"encoding/binary"
	"math"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

// These are the ids of the two Avro schemas of the topic rides.
const (
	oldRideID = 41
	newRideID = 42
)

// startSchemaRegistry starts a Schema Registry in memory, on loopback, that holds the schemas of rides.
func startSchemaRegistry() *srfake.Registry {
	const start = `{"type":"record","name":"Ride","fields":[{"name":"ride_id","type":"long"},{"name":"city","type":"string"},`
	registry := srfake.New()
	registry.SeedSchema("rides-value", 1, oldRideID, sr.Schema{Schema: start + `{"name":"fare","type":"double"}]}`})
	registry.SeedSchema("rides-value", 2, newRideID, sr.Schema{Schema: start + `{"name":"fare_cents","type":"long"},{"name":"seats","type":"int"}]}`})
	return registry
}

func rides() *scene {
	s := &scene{title: "Avro with two schemas, whose ids select the contract's version without a header", topic: "rides", producer: "dispatch"}
	for i := range 200 {
		cents, seats := int64(750+25*i), int64(1+i%4)
		switch {
		case i%40 == 10:
			s.add(oldRide(i, -cents), true)
		case i%2 == 0:
			s.add(oldRide(i, cents), false)
		case i%50 == 21:
			s.add(newRide(i, cents, 0), true)
		default:
			s.add(newRide(i, cents, seats), false)
		}
		s.records[i].Headers = nil
	}
	return s
}

func oldRide(n int, cents int64) []byte {
	return binary.LittleEndian.AppendUint64(startRide(oldRideID, n), math.Float64bits(float64(cents)/100))
}

func newRide(n int, cents, seats int64) []byte {
	return binary.AppendVarint(binary.AppendVarint(startRide(newRideID, n), cents), seats)
}

// startRide returns Confluent's framing, followed by the fields that both schemas have.
func startRide(schemaID uint32, n int) []byte {
	cities := []string{"Lisbon", "Nairobi", "Osaka"}
	city := cities[n%len(cities)]
	value := binary.BigEndian.AppendUint32([]byte{0}, schemaID)
	value = binary.AppendVarint(value, int64(5000+n))
	return append(binary.AppendVarint(value, int64(len(city))), city...)
}
