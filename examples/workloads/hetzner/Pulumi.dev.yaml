# A cluster on Hetzner alone, with that cloud's controller for load balancers and its CSI driver
# for volumes. The controller must know the network, so make one first:
#   hcloud network create --name k3s --ip-range 10.81.0.0/16
#   hcloud network add-subnet k3s --type cloud --network-zone eu-central --ip-range 10.81.0.0/24
# Then give the cluster a token of its own:
#   pulumi config set --secret --path k3span:secrets.hcloud.data.token
config:
  k3span:adminCidrs: [203.0.113.7/32]
  k3span:reach: private
  k3span:clouds:
    hetzner: { location: nbg1, serverType: cpx22, network: k3s }
  k3span:k3s:
    config:
      # Nodes then start with the `uninitialized` taint, and workers wait until it has gone.
      disable-cloud-controller: true
      kubelet-arg: [cloud-provider=external]
      disable: [servicelb, local-storage]
  k3span:nodes:
    main: { role: master, cloud: hetzner }
    batch: { role: worker, cloud: hetzner, count: 3 }
  k3span:secrets:
    hcloud: { namespace: kube-system, data: { network: k3s } }
  k3span:helm:
    # It tolerates the taint, and is installed as soon as the master answers.
    hccm:
      repo: https://charts.hetzner.cloud
      chart: hcloud-cloud-controller-manager
      version: 1.22.0
      namespace: kube-system
      values:
        networking: { enabled: true, clusterCIDR: 10.42.0.0/16 }
        env:
          # Flannel carries the pods' traffic.
          HCLOUD_NETWORK_ROUTES_ENABLED: { value: "false" }
          HCLOUD_LOAD_BALANCERS_LOCATION: { value: nbg1 }
          HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP: { value: "true" }
    hcloud-csi:
      repo: https://charts.hetzner.cloud
      chart: hcloud-csi
      version: 2.11.0
      namespace: kube-system
      after: hccm
