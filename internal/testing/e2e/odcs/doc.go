// Package odcs checks the gateway's ODCS exports with datacontract-cli. Installing that tool takes too long for
// CI, so `make datacontract` runs this test and `make e2e` does not.
package odcs
