# Templates, a patch, a validator and a local chart, in one update with their cluster.
config:
  k3span:ssh: { user: ubuntu }
  k3span:nodes:
    main: { role: master, host: 198.51.100.10 }
    barn: { role: worker, host: 198.51.100.20 }
  k3span:helm:
    stock: { chart: ./chart, namespace: shop, values: { item: turnips } }
  k3span:manifests:
    - path: ./apps
      namespace: shop
      createNamespace: true
      after: stock
      # To make it a secret: pulumi config set --secret --path 'k3span:manifests[0].values.offer'
      values: { offer: none today }
      hooks: ./hooks.js
      patches:
        - target: { kind: Deployment, name: front }
          merge: { spec: { replicas: 2 } }
