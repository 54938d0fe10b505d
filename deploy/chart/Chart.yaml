apiVersion: v2
name: planeyard
description: Kubernetes control planes as a service, over REST and gRPC
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.31.0-0"
