package ops

import (
	"contractgateway/internal/config"
)

// PolicyValue is one key of a topic's policy.
type PolicyValue struct {
	Key   string       `json:"key"`
	Value string       `json:"value" doc:"As it is written in a file, or empty for none"`
	From  config.Level `json:"from" enum:"built-in,rollout,defaults,topics,contract,override,kafka"`
}

func policyValues(policy config.Effective) (values []PolicyValue) {
	for _, setting := range policy.Settings() {
		values = append(values, PolicyValue(setting))
	}
	return values
}
