# Istio from its three charts, in a stack of workloads alone. Its gateway takes ports 80 and 443,
# so the cluster needs `disable: [traefik]`.
config:
  k3span:cluster: farm
  k3span:helm:
    istio-base:
      repo: https://istio-release.storage.googleapis.com/charts
      chart: base
      version: 1.24.2
      namespace: istio-system
      createNamespace: true
      values: { defaultRevision: default }
    istiod:
      repo: https://istio-release.storage.googleapis.com/charts
      chart: istiod
      version: 1.24.2
      namespace: istio-system
      after: istio-base
    istio-ingress:
      repo: https://istio-release.storage.googleapis.com/charts
      chart: gateway
      version: 1.24.2
      namespace: istio-ingress
      createNamespace: true
      # istiod's webhook gives the gateway's pods their image.
      after: istiod
