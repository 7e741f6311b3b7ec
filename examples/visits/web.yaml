# Answers with the name of its node.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: visits
spec:
  replicas: 1
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      # A container's first process gets no default answer to SIGTERM.
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: busybox:1.37
          command:
            - sh
            - -c
            - mkdir /www && echo "Hello from $NODE" >/www/index.html && exec httpd -f -p 8080 -h /www
          env:
            - name: NODE
              valueFrom: { fieldRef: { fieldPath: spec.nodeName } }
          readinessProbe:
            httpGet: { path: /, port: 8080 }
            periodSeconds: 2
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: visits
spec:
  selector: { app: web }
  ports:
    - { port: 80, targetPort: 8080 }
