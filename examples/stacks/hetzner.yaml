# Three servers in three locations and three workers, which talk over one private network.
# Copy this to Pulumi.<stack>.yaml; docs/clouds/hetzner.md lists the keys.
config:
  k3span:adminCidrs: [203.0.113.7/32]
  k3span:reach: private
  k3span:clouds:
    hetzner: { location: nbg1, serverType: cpx22 }
  k3span:nodes:
    main: { role: master, cloud: hetzner }
    falkenstein: { role: ha, cloud: hetzner, location: fsn1 }
    helsinki: { role: ha, cloud: hetzner, location: hel1 }
    batch: { role: worker, cloud: hetzner, count: 3, serverType: cpx32 }
