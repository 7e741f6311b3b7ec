# One cluster on three clouds and the edge, with each cloud's CSI driver on that cloud's nodes alone.
# Keep the drivers that you need, and give each a login of its own:
#   pulumi config set --secret --path k3span:secrets.aws-secret.data.access_key
#   pulumi config set --secret --path k3span:secrets.hcloud.data.token
#   pulumi config set --secret --path 'k3span:secrets.cinder.data["cloud.conf"]' <cloud.conf
config:
  k3span:adminCidrs: [203.0.113.7/32]
  k3span:nodes:
    main: { role: master, cloud: aws, region: eu-west-2, instanceType: t3.medium }
    north: { role: worker, cloud: hetzner, location: nbg1, serverType: cpx22 }
    west: { role: worker, cloud: openstack, flavor: m1.large }
    barn: { role: worker, host: 198.51.100.20 }
  k3span:secrets:
    aws-secret: { namespace: kube-system, data: { key_id: YOUR-ACCESS-KEY-ID } }
    hcloud: { namespace: kube-system, data: {} }
    cinder: { namespace: kube-system, data: {} }
  k3span:helm:
    ebs:
      repo: https://kubernetes-sigs.github.io/aws-ebs-csi-driver
      chart: aws-ebs-csi-driver
      version: 2.36.0
      namespace: kube-system
      values:
        controller:
          nodeSelector: { k3span.io/cloud: aws }
          region: eu-west-2
        node:
          nodeSelector: { k3span.io/cloud: aws }
          # The metadata service answers the host, and not its pods.
          hostNetwork: true
        storageClasses:
          - { name: ebs, volumeBindingMode: WaitForFirstConsumer }
    hcloud-csi:
      repo: https://charts.hetzner.cloud
      chart: hcloud-csi
      version: 2.11.0
      namespace: kube-system
      values:
        controller:
          nodeSelector: { k3span.io/cloud: hetzner }
          hcloudVolumeDefaultLocation: nbg1
        node:
          nodeSelector: { k3span.io/cloud: hetzner }
        # k3s's local-path stays the default class, as it alone works on every node.
        storageClasses:
          - { name: hcloud-volumes, defaultStorageClass: false, reclaimPolicy: Delete }
    cinder:
      repo: https://kubernetes.github.io/cloud-provider-openstack
      chart: openstack-cinder-csi
      version: 2.36.0
      namespace: kube-system
      values:
        secret: { enabled: true, hostMount: false, name: cinder }
        csi:
          plugin:
            controllerPlugin:
              nodeSelector: { k3span.io/cloud: openstack }
            nodePlugin:
              nodeSelector: { k3span.io/cloud: openstack }
        storageClass:
          enabled: false
          custom: |
            apiVersion: storage.k8s.io/v1
            kind: StorageClass
            metadata: { name: cinder }
            provisioner: cinder.csi.openstack.org
            volumeBindingMode: WaitForFirstConsumer
