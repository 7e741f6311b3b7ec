// A key pair belongs to one user, so a colleague could not make a machine with it. cloud-init lets the key in instead.
import { quotedYaml } from "../quoted-text";

/** The user's own text is a part by itself, whose list of keys is added to. */
export function userDataWithKey(cloudInit: string | undefined, publicKey: string): string {
  const keyPart = `#cloud-config\n${JSON.stringify({
    ssh_authorized_keys: [publicKey],
    merge_how: "dict(no_replace,recurse_list)+list(append)",
  })}\n`;
  if (cloudInit === undefined) return keyPart;
  return `#cloud-config-archive\n${quotedYaml([{ content: cloudInit }, { content: keyPart }])}`;
}
