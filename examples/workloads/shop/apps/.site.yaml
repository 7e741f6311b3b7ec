apiVersion: apps/v1
kind: Deployment
metadata:
  name: {${ values.name }$}
spec:
  selector:
    matchLabels: { app: {${ values.name }$} }
  template:
    metadata:
      labels: { app: {${ values.name }$} }
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: httpd
          image: busybox:1.37
          command: [httpd, -f, -p, "{${ values.port }$}", -h, /pages]
          volumeMounts: [{ name: pages, mountPath: /pages }]
      volumes: [{ name: pages, configMap: { name: pages } }]
