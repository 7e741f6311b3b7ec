# Calls `web` by name from another node, and keeps each answer on a local-path volume.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: visitor
  namespace: visits
spec:
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: visitor }
  template:
    metadata:
      labels: { app: visitor }
    spec:
      terminationGracePeriodSeconds: 1
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: { app: web }
      containers:
        - name: visitor
          image: busybox:1.37
          command:
            - sh
            - -c
            - |
              while sleep 2; do
                answer=$(timeout 3 wget -qO- http://web) || continue
                echo "$(date +%T) $NODE heard: $answer" | tee -a /data/visits
                touch /heard
              done
          env:
            - name: NODE
              valueFrom: { fieldRef: { fieldPath: spec.nodeName } }
          readinessProbe:
            exec: { command: [test, -f, /heard] }
            periodSeconds: 2
          volumeMounts:
            - { name: data, mountPath: /data }
      volumes:
        - name: data
          persistentVolumeClaim: { claimName: visits }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: visits
  namespace: visits
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 10Mi }
