# A server at home, two spare machines beside it, and two clouds for when those are full.
# Needs AWS's credentials and HCLOUD_TOKEN. "k3span autoscale" then adds and removes the workers.
config:
  k3span:ssh: { user: ubuntu, keyPath: ~/.ssh/id_ed25519 }
  k3span:adminCidrs: [198.51.100.0/24]
  k3span:firewall: { exposeKubelet: true } # keeps metrics-server, which a HorizontalPodAutoscaler needs
  k3span:nodes:
    main: { role: master, host: 198.51.100.20 }
  k3span:pools:
    spare: { hosts: [198.51.100.21, 198.51.100.22], cpu: 4, memory: 8Gi, priority: 20 }
    burst:
      { cloud: aws, region: eu-west-2, instanceType: t3.large, spot: true, max: 20, priority: 10 }
    reserve: { cloud: hetzner, location: nbg1, serverType: cpx32, max: 5 }
