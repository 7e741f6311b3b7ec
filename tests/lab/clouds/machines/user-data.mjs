// What user data does. Of a cloud-config, only keys, files and commands take effect.
import { quote } from "shlex";
import { parse, parseDocument } from "yaml";

const partsOf = (userData) =>
  userData.startsWith("#cloud-config-archive")
    ? parse(userData).map((it) => it.content)
    : [userData];

/** A later part's list takes the place of an earlier one's, unless it says how to merge. */
export function keysIn(userData) {
  return partsOf(userData)
    .filter((part) => part.startsWith("#cloud-config"))
    .map((part) => parseDocument(part).toJS() ?? {})
    .reduce((earlier, { ssh_authorized_keys: keys, merge_how: how = "" }) => {
      if (!keys) return earlier;
      return how.includes("list(append)") ? [...earlier, ...keys] : keys;
    }, []);
}

/** The first part is the user's. */
export function scriptOf(whole) {
  const [userData] = partsOf(whole);
  if (userData.startsWith("#!")) return userData;
  try {
    const config = (userData.startsWith("#cloud-config") && parse(userData)) || {};
    const { bootcmd = [], write_files: files = [], runcmd = [] } = config;
    const lines = [...bootcmd.map(command), ...files.map(fileWriter), ...runcmd.map(command)];
    return ["#!/bin/sh", ...lines, ""].join("\n");
  } catch (error) {
    return `#!/bin/sh\necho ${quote(error.message)}\nexit 1\n`;
  }
}

const command = (words) => (Array.isArray(words) ? words.map(String).map(quote).join(" ") : words);

const fileWriter = ({ path, content = "", permissions = "0644" }) =>
  `printf %s ${quote(content)} | install -D -m ${quote(String(permissions))} /dev/stdin ${quote(path)}`;
