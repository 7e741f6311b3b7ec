// The states of a cluster of three whose last update did not finish.
import { StackState } from "../../../dist/automation/engine/state.js";
import { encodeRecord } from "../../../dist/core/state/record.js";
import { commandUrn, edge, recordOf, secret } from "./records.mjs";

export const running = "v1.34.3+k3s1";
export const nodes = { main: edge("master", 1), barn: edge("worker", 2), shed: edge("worker", 3) };

/**
 * @param file the stack file as it was last applied. Without one, add-node brought the nodes
 * @param pages the journal's open entries: `file`, `operations` or both
 * @param releases by node, where a service has another than the record's
 * @param behind by node, the release with which it was passed over
 */
export function stateOf({ file, pages = {}, releases = {}, behind = {}, version } = {}) {
  const record = recordOf(file ? { file: { ...file, nodes } } : { added: { nodes } });
  Object.assign(record.memory.version, version);
  for (const [name, release] of Object.entries(behind))
    record.memory.nodes[name].behind = { release };
  const services = Object.keys(nodes).map((name) => ({
    urn: commandUrn(name, "service"),
    type: "command:remote:Command",
    inputs: {
      connection: { host: nodes[name].host },
      stdin: secret(`version='${releases[name] ?? running}'\n. /var/lib/k3span/v1/service.sh`),
    },
  }));
  const journal = Object.entries(pages).map(([name, entry]) => ({
    urn: `urn:pulumi:farm::k3span::random:index/randomId:RandomId::journal-${name}`,
    type: "random:index/randomId:RandomId",
    outputs: { hex: "0123", keepers: secret({ entry: JSON.stringify(entry) }) },
  }));
  const outputs = { record: secret(encodeRecord(record)) };
  const stack = { urn: "stack", type: "pulumi:pulumi:Stack", outputs };
  return new StackState({ resources: [stack, ...services, ...journal] });
}
