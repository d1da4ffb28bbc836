package avrogen

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"time"

	"github.com/google/uuid"
	"pgregory.net/rapid"
)

var null = &node{`"null"`, "null", func(*rapid.T, int) (any, any) { return nil, nil }}

// scalar draws a type without inner types. If the type needs a name, it gets the given one.
func scalar(t *rapid.T, name string) *node {
	fixed := func(size int, more string) string {
		return fmt.Sprintf(`{"type":"fixed","name":%q,"size":%d%s}`, name, size, more)
	}
	const decimal = `,"logicalType":"decimal","precision":38,"scale":3`
	const firstMilli, lastMilli = -62_135_596_800_000, 253_402_300_799_999
	const local = "2006-01-02T15:04:05.999999999"
	choices := []*node{
		leaf(`"string"`, "string", rapid.String(), same),
		leaf(`"long"`, "long", rapid.Int64(), same),
		leaf(`"int"`, "int", rapid.Int32(), same),
		leaf(`"boolean"`, "boolean", rapid.Bool(), same),
		leaf(`"float"`, "float", rapid.Float32(), float),
		leaf(`"double"`, "double", rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1)})), float),
		leaf(`"bytes"`, "bytes", rapid.SliceOf(rapid.Byte()), same),
		null,
		leaf(fixed(3, ""), name, rapid.SliceOfN(rapid.Byte(), 3, 3), same),
		leaf(fmt.Sprintf(`{"type":"enum","name":%q,"symbols":["A","B","C"]}`, name), name, rapid.SampledFrom([]string{"A", "B", "C"}), same),
		leaf(fixed(16, `,"logicalType":"uuid"`), name, rapid.SliceOfN(rapid.Byte(), 16, 16), func(b []byte) any { return uuid.UUID(b).String() }),
		leaf(`{"type":"bytes"`+decimal+`}`, "bytes", decimals, exact),
		leaf(fixed(16, decimal), name, decimals, exact),
		leaf(`{"type":"int","logicalType":"date"}`, "int", rapid.Int32Range(-719_162, 2_932_896), func(days int32) any {
			return time.Date(1970, 1, 1+int(days), 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
		}),
		timestamp("timestamp-millis", rapid.Int64Range(firstMilli, lastMilli), time.UnixMilli, time.RFC3339Nano),
		timestamp("local-timestamp-micros", rapid.Int64Range(firstMilli*1000, lastMilli*1000), time.UnixMicro, local),
		timestamp("timestamp-nanos", rapid.Int64(), func(n int64) time.Time { return time.Unix(0, n) }, time.RFC3339Nano),
	}
	return choices[rapid.IntRange(0, len(choices)-1).Draw(t, "type")]
}

func leaf[V any](text, branch string, values *rapid.Generator[V], canonical func(V) any) *node {
	return &node{text, branch, func(t *rapid.T, _ int) (any, any) {
		value := values.Draw(t, branch)
		return value, canonical(value)
	}}
}

func same[V any](value V) any { return value }

func float[F float32 | float64](f F) any {
	switch {
	case math.IsNaN(float64(f)):
		return "NaN"
	case math.IsInf(float64(f), 1):
		return "Infinity"
	case math.IsInf(float64(f), -1):
		return "-Infinity"
	}
	return f
}

var decimals = rapid.Custom(func(t *rapid.T) *big.Rat {
	unscaled := big.NewInt(rapid.Int64().Draw(t, "unscaled"))
	unscaled.Lsh(unscaled, rapid.UintRange(0, 60).Draw(t, "shift"))
	return new(big.Rat).SetFrac(unscaled, big.NewInt(1000))
})

func exact(r *big.Rat) any { return json.Number(r.FloatString(3)) }

func timestamp(logical string, ticks *rapid.Generator[int64], toTime func(int64) time.Time, layout string) *node {
	return leaf(`{"type":"long","logicalType":"`+logical+`"}`, "long", ticks, func(n int64) any { return toTime(n).UTC().Format(layout) })
}
