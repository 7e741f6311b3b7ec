# Three Raspberry Pis on a home network. One server, since SD cards are too slow for etcd.
config:
  k3span:ssh: { user: pi, keyPath: ~/.ssh/id_ed25519 }
  k3span:reach: private
  # Turns the memory cgroup on in cmdline.txt, and reboots.
  k3span:fixHosts: true
  k3span:nodes:
    pi1: { role: master, host: pi1.local }
    pi2: { role: worker, host: pi2.local }
    pi3: { role: worker, host: pi3.local }
