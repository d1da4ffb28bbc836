package console

import (
	"slices"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/format/connect"
	"contractgateway/validate"
)

// recordNames says how the paths that violations name differ from those of a record as it was sent.
type recordNames struct {
	// aliases maps the path of each alias to the path of its field.
	aliases  map[string]string
	envelope connect.Envelope
}

// aliasesOf returns the aliases and the envelope of a contract version, or nil if that version is not among contracts.
func aliasesOf(contracts []*contract.Contract, version string) *recordNames {
	at := slices.IndexFunc(contracts, func(c *contract.Contract) bool { return c.Version.String() == version })
	if at < 0 {
		return nil
	}
	names := &recordNames{aliases: map[string]string{}, envelope: connect.Envelope(contracts[at].Envelope)}
	for _, c := range contracts[at].ByEvent() {
		if c.Root == nil {
			continue
		}
		c.Root.Walk(func(path string, object *contract.Field) {
			for _, f := range object.Fields {
				for _, alias := range f.Aliases {
					names.aliases[fieldpath.Key(path, alias)] = fieldpath.Key(path, f.Name)
				}
			}
		})
	}
	return names
}

// guessNames is for a record whose contract is not at hand. A contract without `envelope` has paths that lead into one.
func guessNames(record string, violations []validate.Violation) *recordNames {
	leadsIn := func(v validate.Violation) bool {
		key, _, nested := strings.Cut(v.Field, ".")
		return nested && slices.Contains([]string{"payload", "before", "after", "source"}, key)
	}
	if slices.ContainsFunc(violations, leadsIn) {
		return &recordNames{}
	}
	return &recordNames{envelope: new(connect.Reader).Recognize([]byte(record))}
}

// changeIn returns nil unless the record is in the envelope.
func (n *recordNames) changeIn(record string) *connect.Change {
	if n.envelope == "" {
		return nil
	}
	change, _ := new(connect.Reader).Read([]byte(record), n.envelope, nil)
	return change
}

// onlyAboutNewRow reports whether a violation cannot concern a change's old row, of which only the keys are checked.
func onlyAboutNewRow(v validate.Violation) bool {
	return v.Code != validate.CodeUnknownField && v.Code != validate.CodeUnsafeRewrite
}
