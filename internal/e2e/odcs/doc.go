// Package odcs tests the exports against datacontract-cli. Installing that takes
// too long for CI, so `make datacontract` runs it and `make e2e` does not.
package odcs
