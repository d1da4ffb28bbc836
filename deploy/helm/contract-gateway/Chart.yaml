apiVersion: v2
name: contract-gateway
description: A Kafka proxy that enforces data contracts
type: application
version: 0.1.0
# The image has no shell, so the wait before SIGTERM is the kubelet's own sleep action.
kubeVersion: ">=1.30.0-0"
