import { quote } from "shlex";
import { quotedYaml, withEscapes } from "../../core/quoted-text";
import { mapValues } from "../../core/objects";

export type HostVariables = Readonly<Record<string, string | number>> & { ansible_host: string };

export interface Inventory {
  /** Each node's Ansible variables. */
  readonly hosts: Record<string, HostVariables>;
  /** Node names by group. */
  readonly groups: Record<string, string[]>;
}

/** Ansible takes any variable for a template. */
function untemplated(variables: HostVariables): Record<string, string | number> {
  return mapValues(variables, (value) =>
    typeof value === "string" && /\{[{%#]/.test(value)
      ? value.replace(/[{\r\n]/g, (mark) => `{{ "%c" % ${mark.charCodeAt(0)} }}`)
      : value,
  );
}

function ansibleTree({ hosts, groups }: Inventory): object {
  const children = mapValues(groups, (names) => ({
    hosts: Object.fromEntries(names.map((name) => [name, {}])),
  }));
  return { all: { hosts: mapValues(hosts, untemplated), children } };
}

function ini({ hosts, groups }: Inventory): string {
  // Ansible splits the line as a shell would, then reads each value as Python if it can.
  const literal = (value: string | number): string =>
    typeof value === "string" && /^([a-z/][\w/.-]*|(\d+\.){3}\d+)$/.test(value)
      ? value
      : quote(withEscapes(JSON.stringify(value)));
  const hostLines = Object.entries(hosts).map(([name, variables]) =>
    [
      name,
      ...Object.entries(untemplated(variables)).map(([key, value]) => `${key}=${literal(value)}`),
    ].join(" "),
  );
  const sections = Object.entries(groups).map(([group, names]) => [`[${group}]`, ...names]);
  return [hostLines, ...sections].map((lines) => `${lines.join("\n")}\n`).join("\n");
}

/** Only numbered names are set, so that no node or group can take the place of PATH or HOME. */
function shell({ hosts, groups }: Inventory): string {
  return Object.entries(groups)
    .flatMap(([group, names]) =>
      names.flatMap((name, index) => [
        `export ${group.toUpperCase()}_${index}=${quote(hosts[name]?.ansible_host ?? "")}\n`,
        `export ${group.toUpperCase()}_${index}_NAME=${quote(name)}\n`,
      ]),
    )
    .join("");
}

export const inventoryFormats = {
  ini,
  yaml: (inventory: Inventory): string =>
    quotedYaml(ansibleTree(inventory), { sortMapEntries: false }),
  json: (inventory: Inventory): string =>
    `${withEscapes(JSON.stringify(ansibleTree(inventory), null, 2))}\n`,
  shell,
};

export type InventoryFormat = keyof typeof inventoryFormats;
