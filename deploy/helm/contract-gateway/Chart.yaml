apiVersion: v2
name: contract-gateway
description: A Kafka proxy that enforces data contracts
type: application
version: 0.1.0
# The image has no shell, so the preStop hook uses the kubelet's sleep action, which needs Kubernetes 1.30.
kubeVersion: ">=1.30.0-0"
