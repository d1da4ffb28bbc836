package registry_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"contractgateway/contract"
	"contractgateway/registry"
)

func Example() {
	dir, err := os.MkdirTemp("", "registry")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	r, err := registry.Open("sqlite:" + filepath.Join(dir, "registry.db"))
	if err != nil {
		panic(err)
	}
	defer r.Close()

	for _, fields := range []string{
		"{amount: number}",
		"{amount: number, coupon: {type: string, nullable: true}}",
		"{amount: string, coupon: {type: string, nullable: true}}",
	} {
		c, _, err := contract.Parse("orders.yaml", []byte("{topic: orders, version: 1, owner: payments, fields: "+fields+"}"))
		if err != nil {
			panic(err)
		}
		outcomes, err := r.Apply(context.Background(), []*contract.Contract{c}, registry.Options{Actor: "ci"})
		if err != nil {
			fmt.Println(err)
			continue
		}
		fmt.Println(outcomes[0].Action, "revision", outcomes[0].Revision)
	}
	// Output:
	// created revision 1
	// revised revision 2
	// orders version 1: a breaking change needs a new version: type_changed amount breaks producers and any undeclared consumer; publish the edit as version 2
}
