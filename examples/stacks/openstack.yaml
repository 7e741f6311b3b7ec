# One server and four workers in an existing network. Copy this to Pulumi.<stack>.yaml and put your
# cloud's names in; docs/clouds/openstack.md lists the keys.
config:
  k3span:adminCidrs: [203.0.113.7/32]
  k3span:nodeCidrs: [198.51.100.0/24] # the range of the floating addresses
  k3span:clouds:
    openstack:
      cloudName: campus # from clouds.yaml
      network: research
      floatingIpPool: public
      image: Ubuntu 24.04 LTS
      flavor: m1.medium
  k3span:nodes:
    main: { role: master, cloud: openstack, diskSize: 40 }
    batch: { role: worker, cloud: openstack, count: 4, flavor: m1.large }
