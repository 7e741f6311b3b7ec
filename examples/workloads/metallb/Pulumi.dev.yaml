# MetalLB in the place of k3s's own load balancer, with a pool that follows the nodes' network.
config:
  k3span:ssh: { user: ubuntu }
  k3span:reach: private
  k3span:k3s:
    config: { disable: [servicelb] }
  k3span:nodes:
    main: { role: master, host: 192.168.1.10 }
    barn: { role: worker, host: 192.168.1.11 }
  k3span:helm:
    metallb:
      repo: https://metallb.github.io/metallb
      chart: metallb
      version: 0.14.9
      namespace: metallb-system
      createNamespace: true
  k3span:manifests:
    # Keep these addresses out of the range that your DHCP server hands out.
    - { path: ./pool, namespace: metallb-system, values: { first: 240, last: 250 } }
