// k3s as other tools install it. Each function leaves on a host what its tool would.
import { shell } from "./hosts.mjs";

const installer = "curl -sfL https://get.k3s.io";

/** Resolves to the token that the first server has made. */
export async function tokenOf(lab, server) {
  return (await shell(lab, server, "cat /var/lib/rancher/k3s/server/token")).trim();
}

/** k3sup: all in the installer's flags, and the join in its variables. */
export const k3sup = {
  install: (lab, host, release, flags) =>
    shell(
      lab,
      host,
      `${installer} | INSTALL_K3S_VERSION='${release}' INSTALL_K3S_EXEC='server --tls-san ${host.address} ${flags}' sh -`,
    ),
  join: async (lab, host, release, server, flags) =>
    shell(
      lab,
      host,
      `${installer} | K3S_URL='https://${server.address}:6443' K3S_TOKEN='${await tokenOf(lab, server)}' INSTALL_K3S_VERSION='${release}' sh -s - ${flags}`,
    ),
};

/** k3s-ansible: a config.yaml, and a unit and variables of its own over the installer's. */
export function k3sAnsible(lab, host, release, { config, flags, variables }) {
  return shell(
    lab,
    host,
    `set -e; ${installer} | INSTALL_K3S_VERSION='${release}' INSTALL_K3S_SKIP_START=true sh -s - server
    mkdir -p /etc/rancher/k3s; echo '${JSON.stringify(config)}' >/etc/rancher/k3s/config.yaml
    unit=/etc/systemd/system/k3s.service
    sed -i '/^ExecStart=/,$d' $unit
    echo 'ExecStart=/usr/local/bin/k3s server --data-dir /var/lib/rancher/k3s ${flags}' >>$unit
    echo '${variables}' >>$unit.env
    systemctl daemon-reload; systemctl start k3s`,
  );
}

/** cluster-builder: a name and a token of the caller's, and public addresses. */
export function clusterBuilder(lab, host, release, { name, token, server, command }) {
  const url = server ? `K3S_URL=https://${server.address}:6443` : "";
  return shell(
    lab,
    host,
    `${installer} | INSTALL_K3S_VERSION='${release}' K3S_TOKEN='${token}' ${url} sh -s - ${command} --node-name ${name} --node-external-ip ${host.address}`,
  );
}
