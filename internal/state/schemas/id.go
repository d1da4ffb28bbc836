package schemas

import "contractgateway/internal/format/confluent"

// ID names a schema in the Schema Registry.
type ID = confluent.ID
