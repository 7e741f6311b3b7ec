# One server and three workers on this machine's libvirt, on a NAT network of their own.
# Copy it to Pulumi.<stack>.yaml. docs/clouds/libvirt.md has every key.
config:
  k3span:reach: private
  k3span:clouds:
    libvirt:
      uri: qemu:///system
      image: ubuntu-24.04
      memory: 2048
      vcpus: 2
  k3span:nodes:
    main: { role: master, cloud: libvirt, memory: 4096 }
    work: { role: worker, cloud: libvirt, count: 3, diskSize: 40 }
