apiVersion: v2
name: clinfer
description: Replicas of clinfer on a hospital's PostgreSQL. See docs/kubernetes.md.
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
