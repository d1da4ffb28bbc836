package drift

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"contractgateway/internal/format/schema"
	"contractgateway/internal/health/profile"
)

const (
	tableContract = "topic: orders\nversion: 1\nowner: shop\nenvelope: debezium\nfields: {id: int32, amount: int32, note: {type: string, nullable: true}, city: string}\n"
	tableRow      = `{"id":1,"amount":5,"note":null,"city":"Oslo"}`
)

func update(row string) string {
	return fmt.Sprintf(`{"before":%s,"after":%[1]s,"source":{"connector":"postgresql","table":"orders"},"op":"u","ts_ms":1}`, row)
}

func copies(count int, text string) []string { return slices.Repeat([]string{text}, count) }

func TestOneRowProvesAChangeToAColumn(t *testing.T) {
	deleted := `{"before":{"id":1},"after":null,"source":{"connector":"postgresql","table":"orders"},"op":"d","ts_ms":1}`
	for want, replace := range map[string][2]string{
		"renamed amount total open":               {`"amount"`, `"total"`},
		"renamed note remark open":                {`"note"`, `"remark"`},
		"renamed city town open":                  {`"city"`, `"town"`},
		"removed amount open":                     {`"amount":5,`, ""},
		"added gift accepted; removed city open":  {`"city":"Oslo"`, `"gift":true`},
		"added zip accepted; removed amount open": {`"amount":5,"note":null,"city":"Oslo"`, `"note":null,"city":"Oslo","zip":7`},
	} {
		for _, text := range []string{"", tableContract} {
			t.Run(want, func(t *testing.T) {
				f := newFeed(t, 0, text)
				f.sendTexts(copies(300, update(tableRow))...)
				f.SetBaseline("1", "test", f.now)
				f.sendTexts(copies(1000, deleted)...)
				f.want("")
				changed := update(strings.Replace(tableRow, replace[0], replace[1], 1))
				f.stored().sendTexts(update(tableRow), update(tableRow), changed)
				f.want(want)
				f.sendTexts(copies(300, changed)...)
				f.want(want)
			})
		}
	}
}

func TestARenamedColumnIsGoneSoonAfterTheContractHasIt(t *testing.T) {
	f, changed := newFeed(t, 0, tableContract), update(strings.Replace(tableRow, "city", "town", 1))
	f.sendTexts(append(copies(150, update(tableRow)), changed)...)
	f.setContract(strings.Replace(tableContract, "city", "town", 1))
	f.now = f.now.Add(f.terms.Policy.NullWindow)
	f.sendTexts(copies(10, changed)...)
	f.want("renamed city town gone")
}

func TestARenamedColumnInAvroIsOneEvent(t *testing.T) {
	table := func(column string) schema.Source {
		return schema.Source{Format: schema.Avro, Text: `{"type":"record","name":"Envelope","fields":[
			{"name":"before","type":["null",{"type":"record","name":"Value","fields":[
				{"name":"id","type":"int"},{"name":"` + column + `","type":"int"},{"name":"city","type":"string"}]}]},
			{"name":"after","type":["null","Value"]},
			{"name":"source","type":{"type":"record","name":"Source","fields":[{"name":"connector","type":"string"}]}},
			{"name":"op","type":"string"}]}`}
	}
	const created, declared = "\x00\x02\x02\x0a\x02a\x02p\x02c", "format: avro\nenvelope: debezium\nfields: {id: int32, amount: int32, city: string}"
	for _, c := range []struct {
		contract string
		before   int
	}{{"", 300}, {declared, 300}, {declared, 0}} {
		f := newSchemaFeed(t, c.contract)
		if c.before > 0 {
			f.write(table("amount"), created, c.before)
		}
		f.want("")
		f.write(table("total"), created, 1)
		f.want("renamed amount total open")
		if f.Events[0].Remappable {
			t.Error("the event offers to rewrite Avro")
		}
	}
}

func TestABaselineOfEnvelopesMovesOverQuietly(t *testing.T) {
	for _, text := range []string{"", tableContract} {
		f, old := newFeed(t, 0, ""), &profile.Profile{}
		for range 300 { // Without `source`, the envelope stays on.
			old.Add(profile.Record{Value: []byte(`{"ts_ms":1,"op":"c","after":` + tableRow + `}`)})
		}
		f.add(old)
		f.SetBaseline("1", "test", f.now)
		f.setContract(text)
		f.stored().sendTexts(copies(300, update(tableRow))...)
		f.want("")
		if old.Envelope != "" || f.States["1"].Baseline["amount"] == nil {
			t.Error("the baseline does not describe rows")
		}
	}
}

func TestRecordsThatGainAnEnvelopeAreDrift(t *testing.T) {
	f := newFeed(t, 0, "")
	f.sendTexts(copies(300, tableRow)...)
	f.SetBaseline("1", "test", f.now)
	f.sendTexts(copies(300, update(tableRow))...)
	f.want("type_changed open")
	f.Accept(f.Events[0], "ann", f.now)
	f.sendTexts(copies(300, update(tableRow))...)
	f.want("type_changed accepted")
}
