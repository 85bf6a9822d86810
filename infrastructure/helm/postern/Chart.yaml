apiVersion: v2
name: postern
description: A self-hosted MCP gateway
type: application
version: 0.1.0
# The sandbox needs pods with a user namespace of their own.
kubeVersion: ">=1.33.0-0"
