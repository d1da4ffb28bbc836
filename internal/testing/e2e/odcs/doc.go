// Package odcs tests the exports against datacontract-cli. With its install that takes
// too long for CI, so `make datacontract` runs it and `make e2e` does not.
package odcs
