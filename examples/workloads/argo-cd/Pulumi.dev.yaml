# Argo CD, and one Application for it, in a stack of workloads alone.
config:
  k3span:cluster: farm
  k3span:helm:
    argocd:
      repo: https://argoproj.github.io/argo-helm
      chart: argo-cd
      version: 7.7.11
      namespace: argocd
      createNamespace: true
      timeout: 600
  k3span:manifests:
    # An Application is a custom resource, so it waits for the release that brings its CRD.
    - path: ./apps
      namespace: argocd
      values: { repository: https://github.com/argoproj/argocd-example-apps.git }
