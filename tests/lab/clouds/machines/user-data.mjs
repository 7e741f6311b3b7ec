// Turns user data into a shell script. Of a cloud-config, only files and commands take effect.
import { quote } from "shlex";
import { parse } from "yaml";

export function scriptOf(userData) {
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
