apiVersion: v1
kind: Namespace
metadata: { name: kept }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: settings, namespace: kept }
data: { greeting: hello }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: idle, namespace: kept }
spec:
  replicas: 0
  selector:
    matchLabels: { app: idle }
  template:
    metadata:
      labels: { app: idle }
    spec:
      containers:
        - { name: idle, image: "busybox:1.37" }
