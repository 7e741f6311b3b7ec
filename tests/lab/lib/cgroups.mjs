// Every process of a lab runs in its control group, so `down` finds them all and nothing else.
import { mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { waitUntil } from "./process.mjs";

export const labGroup = (layout) => [`k3span-lab.${layout.name}`];
export const memberGroup = (layout, member) => [...labGroup(layout), member];

const JOIN_AND_RUN = `while [ "$1" != -- ]; do echo $$ >"$1/cgroup.procs" || exit 125; shift; done
shift; exec "$@"`;

/** Makes the group, and returns the start of a command line that runs the rest of it there. */
export function inGroup(group) {
  const folders = hierarchies().map((hierarchy) => create(hierarchy, group));
  return ["sh", "-c", JOIN_AND_RUN, "lab", ...folders, "--"];
}

export function processesIn(group) {
  const pids = foldersOf(group)
    .flatMap(withDescendants)
    .flatMap((folder) => unlessGone(() => read(join(folder, "cgroup.procs")).split("\n")));
  return [...new Set(pids.filter(Boolean).map(Number))].filter((pid) => pid > 0);
}

/** Kills a group's processes and removes it. */
export async function killGroup(group) {
  if (processesIn(group).includes(process.pid)) {
    throw new Error("A lab cannot be removed from inside `lab exec`.");
  }
  await waitUntil(`the processes of ${group.join("/")} to end`, 60, () => {
    for (const pid of processesIn(group)) unlessGone(() => process.kill(pid, "SIGKILL"));
    try {
      for (const folder of foldersOf(group).flatMap(withDescendants).reverse()) {
        unlessGone(() => rmdirSync(folder));
      }
      return true;
    } catch (error) {
      if (error.code === "EBUSY") return false;
      throw error;
    }
  });
}

function hierarchies() {
  const memberships = read("/proc/self/cgroup")
    .split("\n")
    .map((line) => line.split(":"));
  return read("/proc/self/mounts")
    .split("\n")
    .map((line) => line.split(" "))
    .filter(([, root, type]) => root.startsWith("/sys/fs/cgroup") && type.startsWith("cgroup"))
    .map(([, root, type, optionList]) => {
      const options = optionList.split(",");
      const own = memberships.find(([, names]) => options.includes(names.split(",")[0]));
      // Version 1 nests under the caller, whose limits then cover the lab. Version 2 allows no
      // controllers below a group that has processes.
      const parent = type === "cgroup" && own ? own[2].replace(/\/k3span-lab\..*/, "") : "";
      return { root, parent: join(root, parent), options, unified: type === "cgroup2" };
    });
}

function create(hierarchy, [lab, member]) {
  const labFolder = findLab(hierarchy.root, lab)[0] ?? join(hierarchy.parent, lab);
  for (const folder of [labFolder, join(labFolder, member)]) {
    if (!mkdirSync(folder, { recursive: true })) continue;
    if (hierarchy.options.includes("cpuset")) {
      for (const file of ["cpuset.cpus", "cpuset.mems"]) {
        writeFileSync(join(folder, file), read(join(folder, "..", file)));
      }
    }
    if (hierarchy.unified && folder === labFolder) {
      const controllers = read(join(folder, "cgroup.controllers")).replace(/\S+/g, "+$&");
      if (controllers) writeFileSync(join(folder, "cgroup.subtree_control"), controllers);
    }
  }
  return join(labFolder, member);
}

const foldersOf = ([lab, ...rest]) =>
  hierarchies()
    .flatMap(({ root }) => findLab(root, lab))
    .map((folder) => join(folder, ...rest));

function findLab(folder, lab) {
  return subfolders(folder).flatMap((name) => {
    if (name === lab) return [join(folder, name)];
    return name.startsWith("k3span-lab.") ? [] : findLab(join(folder, name), lab);
  });
}

const withDescendants = (folder) => [
  folder,
  ...subfolders(folder).flatMap((name) => withDescendants(join(folder, name))),
];

const subfolders = (folder) =>
  unlessGone(() => readdirSync(folder, { withFileTypes: true }))
    .filter((entry) => entry.isDirectory())
    .map((entry) => entry.name);

const read = (file) => readFileSync(file, "utf8").trim();

/** Groups and processes vanish while they are being listed. */
export function unlessGone(action) {
  try {
    return action();
  } catch (error) {
    if (["ENOENT", "ENODEV", "ESRCH"].includes(error.code)) return [];
    throw error;
  }
}
