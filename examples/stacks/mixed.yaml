# Three servers on AWS behind its load balancer, with workers on two more clouds and in a barn.
config:
  k3span:adminCidrs: [203.0.113.7/32]
  k3span:apiLoadBalancer: true
  k3span:clouds:
    aws: { region: eu-west-2, instanceType: t3.medium }
  k3span:nodes:
    main: { role: master, cloud: aws }
    peer: { role: ha, cloud: aws, count: 2 }
    batch:
      {
        role: worker,
        cloud: openstack,
        count: 4,
        flavor: m1.large,
        image: ubuntu-24.04,
        network: lab,
      }
    web: { role: worker, cloud: hetzner, count: 2, location: fsn1, serverType: cpx22 }
    barn:
      role: worker
      host: 198.51.100.20
      ssh: { user: ubuntu, keyPath: ~/.ssh/id_ed25519 }
      labels: { site: barn }
      taints: ["edge=true:NoSchedule"]
