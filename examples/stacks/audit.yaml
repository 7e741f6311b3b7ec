# An audit log of who did what, on every server. Copy this to Pulumi.dev.yaml.
config:
  k3span:ssh: { user: ubuntu, keyPath: ~/.ssh/id_ed25519 }
  k3span:files:
    - path: /etc/rancher/k3s/audit.yaml
      # The API server reads it only when it starts.
      restart: true
      content: |
        apiVersion: audit.k8s.io/v1
        kind: Policy
        omitStages: [RequestReceived]
        rules:
          - { level: None, userGroups: ["system:nodes"] }
          - { level: None, resources: [{ group: coordination.k8s.io }] }
          # Any higher level would copy Secrets into the log.
          - { level: Metadata }
  k3span:k3s:
    config:
      kube-apiserver-arg:
        - audit-policy-file=/etc/rancher/k3s/audit.yaml
        - audit-log-path=/var/lib/rancher/k3s/server/logs/audit.log
        - audit-log-maxage=30
        - audit-log-maxbackup=10
        - audit-log-maxsize=100
  k3span:nodes:
    main: { role: master, host: 198.51.100.10 }
