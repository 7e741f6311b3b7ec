apiVersion: v1
kind: ServiceAccount
metadata: { name: local-path-provisioner-service-account, namespace: kube-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: local-path-provisioner-role }
rules:
  - apiGroups: [""]
    resources: [nodes, persistentvolumeclaims, configmaps, pods/log]
    verbs: [get, list, watch]
  - { apiGroups: [""], resources: [endpoints, persistentvolumes, pods], verbs: ["*"] }
  - { apiGroups: [""], resources: [events], verbs: [create, patch] }
  - { apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get, list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: local-path-provisioner-bind }
roleRef:
  { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: local-path-provisioner-role }
subjects:
  - { kind: ServiceAccount, name: local-path-provisioner-service-account, namespace: kube-system }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: local-path-config, namespace: kube-system }
data:
  config.json: |
    { "nodePathMap": [{ "node": "DEFAULT_PATH_FOR_NON_LISTED_NODES", "paths": ["%{DEFAULT_LOCAL_STORAGE_PATH}%"] }] }
  setup: |
    #!/bin/sh
    mkdir -p -m 777 "$VOL_DIR" && chmod 700 "$(dirname "$VOL_DIR")"
  teardown: |
    #!/bin/sh
    rm -rf "${VOL_DIR:?}"
  helperPod.yaml: |
    apiVersion: v1
    kind: Pod
    metadata: { name: helper-pod }
    spec:
      containers: [{ name: helper-pod, image: "busybox:1.37", imagePullPolicy: IfNotPresent }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: local-path-provisioner, namespace: kube-system }
spec:
  revisionHistoryLimit: 0
  strategy: { type: RollingUpdate, rollingUpdate: { maxUnavailable: 1 } }
  selector: { matchLabels: { app: local-path-provisioner } }
  template:
    metadata: { labels: { app: local-path-provisioner } }
    spec:
      priorityClassName: system-node-critical
      serviceAccountName: local-path-provisioner-service-account
      terminationGracePeriodSeconds: 1
      tolerations:
        - { key: CriticalAddonsOnly, operator: Exists }
        - { key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule }
      containers:
        - name: local-path-provisioner
          image: busybox:1.37
          command: [/bundled/local-path-provisioner, start, --config, /etc/config/config.json]
          env:
            - { name: POD_NAMESPACE, valueFrom: { fieldRef: { fieldPath: metadata.namespace } } }
          volumeMounts:
            - { name: bundled, mountPath: /bundled, readOnly: true }
            - { name: config-volume, mountPath: /etc/config/ }
      volumes:
        - { name: bundled, hostPath: { path: "%{BUNDLED}%" } }
        - { name: config-volume, configMap: { name: local-path-config } }
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: local-path
  annotations: { defaultVolumeType: local, storageclass.kubernetes.io/is-default-class: "true" }
provisioner: rancher.io/local-path
volumeBindingMode: WaitForFirstConsumer
reclaimPolicy: Delete
