apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-count
  annotations:
    helm.sh/hook: post-install,post-upgrade
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - { name: count, image: "busybox:1.37", command: [echo, counted] }
