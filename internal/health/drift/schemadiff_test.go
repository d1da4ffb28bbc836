package drift

import (
	"strconv"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/format/schema"
)

func TestAnOutlineBoundsTheSymbolsOfASharedOpenEnum(t *testing.T) {
	enum, record := &schema.Type{Kind: schema.Enum, Open: true}, &schema.Type{Kind: schema.Record}
	for i := range 1000 {
		name := "n" + strconv.Itoa(i)
		enum.Symbols, record.Fields = append(enum.Symbols, schema.Symbol{Name: name}), append(record.Fields, &schema.Field{Name: name, Type: enum})
	}
	symbols := 0
	newOutline(&schema.Schema{Format: schema.Protobuf, Root: record}).root.Walk(func(_ string, f *contract.Field) { symbols += len(f.Enum) })
	if symbols == 0 || symbols > 200_000 {
		t.Errorf("the outline holds %d symbols", symbols)
	}
}
