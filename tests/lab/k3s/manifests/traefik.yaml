# No chart is installed. kinds.go brings what the first would.
apiVersion: helm.cattle.io/v1
kind: HelmChart
metadata: { name: traefik-crd, namespace: kube-system }
spec: { chart: "https://%{KUBERNETES_API}%/static/charts/traefik-crd.tgz" }
---
apiVersion: helm.cattle.io/v1
kind: HelmChart
metadata: { name: traefik, namespace: kube-system }
spec: { chart: "https://%{KUBERNETES_API}%/static/charts/traefik.tgz" }
