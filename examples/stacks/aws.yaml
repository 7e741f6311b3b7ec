# Three servers in three zones behind a load balancer, with spot workers and Arm workers in a second
# region. Copy this to Pulumi.<stack>.yaml; docs/clouds/aws.md lists the keys.
config:
  k3span:adminCidrs: [203.0.113.7/32]
  k3span:apiLoadBalancer: true
  k3span:clouds:
    aws: { region: eu-west-2, instanceType: t3.medium, vpc: new }
  k3span:nodes:
    main: { role: master, cloud: aws }
    peer: { role: ha, cloud: aws, count: 2 }
    batch: { role: worker, cloud: aws, count: 4, instanceType: m7i.large, spot: true, diskSize: 80 }
    ohio:
      role: worker
      cloud: aws
      count: 2
      region: us-east-2
      vpc: default
      instanceType: t4g.medium
      image: debian-13
