# For scripts that run kubectl. k3s's uninstaller removes this folder, and not the usual one in root's home.
export KUBECACHEDIR=/run/k3s/kubectl
