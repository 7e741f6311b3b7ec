# What Longhorn needs on every host, whatever its distribution. Copy this to Pulumi.dev.yaml, and
# add Longhorn's chart under k3span:helm.
config:
  k3span:ssh: { user: ubuntu, keyPath: ~/.ssh/id_ed25519 }
  k3span:packages:
    # Volumes are attached by iSCSI,
    - { apt: open-iscsi, dnf: iscsi-initiator-utils, zypper: open-iscsi, apk: open-iscsi }
    # and shared ones by NFS.
    - { apt: nfs-common, dnf: nfs-utils, zypper: nfs-client, apk: nfs-utils }
  k3span:files:
    - { path: /etc/modules-load.d/longhorn.conf, content: "iscsi_tcp\n", mode: "0644" }
    # Keeps multipathd from taking Longhorn's disks. Leave it out on a host that uses multipath.
    - path: /etc/multipath/conf.d/longhorn.conf
      mode: "0644"
      content: |
        blacklist {
          devnode "^sd[a-z0-9]+"
        }
    # Starts iscsid with k3s, as a server or as an agent.
    - path: /etc/systemd/system/k3s.service.d/longhorn.conf
      mode: "0644"
      restart: true
      content: &iscsid |
        [Unit]
        Wants=iscsid.service
    - path: /etc/systemd/system/k3s-agent.service.d/longhorn.conf
      mode: "0644"
      restart: true
      content: *iscsid
  k3span:nodes:
    main: { role: master, host: 198.51.100.10 }
    barn: { role: worker, host: 198.51.100.20 }
