package contract

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

// Package config pairs each key with the field at the same index, so the order matters too.
func TestEveryPolicyFieldHasItsKeyInTheTable(t *testing.T) {
	fields := reflect.VisibleFields(reflect.TypeFor[Policy]())
	if keys := new(Policy).Keys(); len(keys) != len(fields) {
		t.Fatalf("Policy has %d fields, but Policy.Keys has %d rows", len(fields), len(keys))
	}
	for i, field := range fields {
		var p Policy
		switch value := reflect.ValueOf(&p).Elem().Field(i); value.Kind() {
		case reflect.String:
			value.SetString("set")
		case reflect.Pointer:
			value.Set(reflect.New(field.Type.Elem()))
		case reflect.Slice:
			value.Set(reflect.MakeSlice(field.Type, 0, 0))
		case reflect.Struct:
			value.Set(reflect.ValueOf(time.Now()))
		default:
			value.SetInt(int64(time.Second))
		}
		key := p.Keys()[i]
		if !strings.EqualFold(strings.ReplaceAll(key.Name, "_", ""), field.Name) || key.Write() == nil {
			t.Errorf("row %d of Policy.Keys is %s, and is not bound to the field %s", i, key.Name, field.Name)
		}
	}
}

func TestChangeReportsALostAlias(t *testing.T) {
	withAliases := func(aliases ...string) *Contract {
		return &Contract{Root: &Field{Types: TypeObject, Fields: []*Field{{Name: "id", Types: TypeString, Aliases: aliases}}}}
	}
	one, two := withAliases("a"), withAliases("a", "b")
	if lost := Compare(two, one); len(lost) != 1 || !lost[0].LostAlias {
		t.Errorf("removing an alias gave %+v", lost)
	}
	if gained := Compare(one, two); len(gained) != 1 || gained[0].LostAlias {
		t.Errorf("adding an alias gave %+v", gained)
	}
}
