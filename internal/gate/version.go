package gate

import (
	"bytes"
	"slices"
	"strings"

	"contractgateway/contract"
	"contractgateway/validate"
)

// Contract returns the contract that a version header selects, or nil.
func (r *Rules) Contract(header []byte) *contract.Contract {
	if found, _ := r.pick(header); found != nil {
		return found.Contract
	}
	return nil
}

// pick finds the contract for a version header. name is the version that the header selects,
// even if that version has no contract. It is empty if the header selects no version.
func (r *Rules) pick(header []byte) (found *Version, name string) {
	if len(r.Versions) == 0 || len(header) > maxName {
		return nil, ""
	}
	header = bytes.TrimSpace(header)
	if len(header) == 0 {
		found = r.fallback()
		if found == nil {
			return nil, ""
		}
		return found, found.Name
	}
	wanted, err := contract.ParseVersion(string(header))
	if err != nil {
		return nil, ""
	}
	found = r.find(wanted)
	if found == nil {
		return nil, wanted.String()
	}
	return found, found.Name
}

// fallback returns the version for a record without a version header, or nil. A writer schema may choose another.
func (r *Rules) fallback() *Version {
	preferred, highest := r.defaultVersion(), &r.Versions[len(r.Versions)-1]
	if preferred != nil {
		return preferred
	}
	// If every version needs a schema id, then that is what the record lacks, and not a header.
	if highest.Contract.Format == contract.FormatOpaque || !slices.ContainsFunc(r.Versions, func(v Version) bool {
		return v.Contract.Framing != contract.FramingConfluent || !r.readsIDsOf(v.Contract)
	}) {
		return highest
	}
	return nil
}

// defaultVersion returns nil if there is none. A default_version that is set for many topics may name a version that this topic does not have.
func (r *Rules) defaultVersion() *Version {
	if r.Policy.DefaultVersion == nil {
		return nil
	}
	return r.find(*r.Policy.DefaultVersion)
}

func (r *Rules) find(version contract.Version) *Version {
	for i := range r.Versions {
		if r.Versions[i].Contract.Version == version {
			return &r.Versions[i]
		}
	}
	return nil
}

// explain returns the violation for a record for which pick found no contract, or nil if the topic needs no contract.
func (r *Rules) explain(header []byte, name string) []validate.Violation {
	if len(r.Versions) == 0 {
		if !r.Enforced() {
			return nil
		}
		if r.LoadFailed {
			return violation(validate.CodeNoContract, "a contract", "none", "this gateway cannot load the contract of topic "+r.Topic+"; see `gateway status`")
		}
		return violation(validate.CodeNoContract, "a contract", "none", "topic "+r.Topic+" is enforced but has no contract; add one")
	}
	names := make([]string, len(r.Versions))
	for i, v := range r.Versions {
		names[i] = v.Name
	}
	choice := "one of: " + strings.Join(names, ", ")

	if len(header) <= maxName && len(bytes.TrimSpace(header)) == 0 {
		cause := "the record has no " + VersionHeader + " header"
		if wanted := r.Policy.DefaultVersion; wanted != nil {
			return violation(validate.CodeMissingVersion, "a "+VersionHeader+" header", "none",
				cause+", and default_version "+wanted.String()+" has no contract; set the header to "+choice)
		}
		return violation(validate.CodeMissingVersion, "a "+VersionHeader+" header", "none", cause+"; set it to "+choice)
	}
	found := "text that is not a version"
	if name != "" {
		found = "version " + name
	}
	return violation(validate.CodeUnknownVersion, choice, found, "the record names "+found+"; set its "+VersionHeader+" header to "+choice)
}
