package gate

import "slices"

// Ageless returns the rules without max_age, for records that are not arriving now.
func (r *Rules) Ageless() *Rules {
	ageless := *r
	ageless.Versions = slices.Clone(r.Versions)
	for i, v := range ageless.Versions {
		if maxAge(v.Contract) > 0 {
			c, freshness := *v.Contract, *v.Contract.Freshness
			freshness.MaxAge, c.Freshness = 0, &freshness
			ageless.Versions[i].Contract = &c
		}
	}
	return &ageless
}
