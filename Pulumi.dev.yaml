# One stack is one cluster. Uncomment this example, put your own machines in, and run `pulumi up`.
# docs/configuration.md lists every key.
#
# config:
#   k3span:ssh: { user: ubuntu, keyPath: ~/.ssh/id_ed25519 }
#   k3span:k3s:
#     version: stable
#     config: { disable: [traefik] }
#   k3span:nodes:
#     main: { role: master, host: 198.51.100.10 }
#     barn: { role: worker, host: 198.51.100.20, labels: { site: barn } }
#   k3span:manifests:
#     - { path: ./examples/hello }
