#!/bin/sh
# service.sh for a server, with the parts that no worker's state need hold.
. ./quorum.sh
. ./datastore.sh

# This part of k3s's metrics-server keeps Namespaces from being deleted. The next start removes the rest.
withdraw_metrics_api() {
  set -- apiservice v1beta1.metrics.k8s.io
  # Another provider of metrics, such as Prometheus's adapter, may have taken the name over.
  backend=$(ask "$@" -o 'jsonpath={.metadata.annotations.objectset\.rio\.cattle\.io/owner-name} {.spec.service.name}') || return 0
  case $backend in
    ?*" metrics-server") k3s kubectl --kubeconfig "$kubeconfig" --request-timeout 20s delete "$@" >/dev/null ;;
  esac
}

. ./service.sh
