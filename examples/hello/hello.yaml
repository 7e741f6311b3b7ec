apiVersion: apps/v1
kind: Deployment
metadata:
  name: hello
  namespace: hello
spec:
  replicas: 1
  selector:
    matchLabels: { app: hello }
  template:
    metadata:
      labels: { app: hello }
    spec:
      # httpd ignores SIGTERM as a container's first process.
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: busybox:1.37
          command: [httpd, -f, -p, "8080", -h, /www]
          ports:
            - containerPort: 8080
          readinessProbe:
            httpGet: { path: /, port: 8080 }
            periodSeconds: 2
          volumeMounts:
            - { name: page, mountPath: /www }
      volumes:
        - name: page
          configMap: { name: page }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: page
  namespace: hello
data:
  index.html: |
    Hello from k3span
---
apiVersion: v1
kind: Service
metadata:
  name: hello
  namespace: hello
spec:
  selector: { app: hello }
  ports:
    - { port: 80, targetPort: 8080 }
