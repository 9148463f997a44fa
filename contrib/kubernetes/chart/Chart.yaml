apiVersion: v2
name: ibherald
description: Tells Kubernetes what the InfiniBand fabric knows of each node
type: application
version: 0.3.0
appVersion: "0.3.0"
