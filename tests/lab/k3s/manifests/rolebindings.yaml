# What a node may do with agent/k3scontroller.kubeconfig.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: "system:k3s-controller" }
rules:
  - { apiGroups: [""], resources: [nodes, endpoints, pods], verbs: [get, list, watch] }
  - { apiGroups: [""], resources: [nodes/status], verbs: [patch, update] }
  - { apiGroups: [""], resources: [namespaces], verbs: [list, watch] }
  - { apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch] }
  - { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: "system:k3s-controller" }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:k3s-controller" }
subjects: [{ apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:k3s-controller" }]
