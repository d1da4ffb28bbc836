package drift

import (
	"testing"

	"contractgateway/contract"
)

func TestChangesReadAsSentences(t *testing.T) {
	for want, c := range map[string]Change{
		"id has a different type (was integer, now string)": {Kind: contract.ChangeType, Field: "id", Detail: "was integer, now string"},
		"email is gone (was string)":                        {Kind: contract.ChangeRemoved, Field: "email", Detail: "was string"},
		"email is no longer always set (null in 9 of 50)":   {Kind: contract.ChangeNowNullable, Field: "email", Detail: "null in 9 of 50"},
		"the record has its fields in another order":        {Kind: contract.ChangeReordered, Detail: "the fields are in another order"},
	} {
		if got := c.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
