// Terraform's AWS provider, which Pulumi's wraps, run by OpenTofu against moto. All of it is in a
// network namespace that has only a loopback. Resources are given as Pulumi has them.
import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { collect, hasExited, lastLines, systemPath, waitUntil } from "../../lab/lib/process.mjs";
import { folderWith } from "../../support/files.mjs";
import { folderOf } from "./programs.mjs";

const source = "registry.terraform.io/hashicorp/aws";
const port = 5555;
const actionNames = { "no-op": "none", update: "update", "delete,create": "replace" };

const snakeCase = (name) => name.replace(/(?<=.)[A-Z]/g, "_$&").toLowerCase();

function typeOf(token) {
  const kind = snakeCase(token.split(":").at(-1));
  if (kind === "load_balancer") return "aws_lb";
  return token.startsWith("aws:lb/") ? `aws_lb_${kind}` : `aws_${kind}`;
}

export const addressOf = ({ type, name }) => `${typeOf(type)}.${name.replace(/\W/g, "_")}`;

// In JSON, a security group's rule must spell out every key.
const blankRule = { description: null, prefix_list_ids: null, security_groups: null, self: null };

function argumentsOf(value) {
  if (Array.isArray(value)) return value.map(argumentsOf);
  if (!(value instanceof Object)) return value;
  const entries = Object.entries(value).map(([key, item]) => [
    key === "defaultActions" ? "default_action" : snakeCase(key),
    key === "tags" ? item : argumentsOf(item),
  ]);
  return { ...("fromPort" in value && blankRule), ...Object.fromEntries(entries) };
}

function configOf(resources) {
  const url = `http://127.0.0.1:${port}`;
  return {
    terraform: { required_providers: { aws: { source } } },
    provider: {
      aws: {
        region: "eu-west-2",
        skip_metadata_api_check: true,
        max_retries: 2,
        endpoints: { ec2: url, elbv2: url, iam: url, sts: url },
      },
    },
    data: {
      aws_ami: {
        image: {
          owners: ["amazon"],
          most_recent: true,
          filter: { name: "architecture", values: ["x86_64"] },
        },
      },
    },
    resource: resources.map((resource) => {
      const [type, name] = addressOf(resource).split(".");
      return { [type]: { [name]: argumentsOf(resource.inputs) } };
    }),
  };
}

/** The provider's folder, as conda-forge lays it out. */
function providerBeside(tofuFolder) {
  const root = join(tofuFolder, "../plugins", source);
  const files = existsSync(root) ? readdirSync(root, { recursive: true }) : [];
  const program = files.find((file) => file.includes("terraform-provider-aws"));
  if (program) return dirname(join(root, program));
  throw new Error(`${root} has no provider. Install it there, or take tofu off PATH.`);
}

export async function startTerraform() {
  const [tofuFolder, motoFolder] = [await folderOf("tofu"), await folderOf("moto_server")];
  const plugins = providerBeside(tofuFolder);
  const dir = folderWith({
    // An override needs no `init`, and spares each command the hash of a gigabyte.
    ".tofurc": `provider_installation {\n dev_overrides {\n "${source}" = "${plugins}"\n }\n}\n`,
  });
  const env = {
    PATH: systemPath(),
    HOME: dir,
    AWS_ACCESS_KEY_ID: "testing",
    AWS_SECRET_ACCESS_KEY: "testing",
    AWS_EC2_METADATA_DISABLED: "true",
  };

  const serve = `ip link set lo up && exec "$0" -H 127.0.0.1 -p ${port}`;
  const moto = spawn("unshare", ["--net", "sh", "-c", serve, join(motoFolder, "moto_server")], {
    env,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const stop = () => moto.kill();
  process.on("exit", stop);
  let log = "";
  moto.stderr.on("data", (text) => (log += text));
  await waitUntil("moto", 120, () => {
    if (hasExited(moto)) throw new Error(`moto stopped:\n${lastLines(log)}`);
    return log.includes("Running on");
  });

  async function tofu(...args) {
    const argv = [`--net=/proc/${moto.pid}/ns/net`, join(tofuFolder, "tofu"), ...args, "-no-color"];
    const options = { cwd: dir, env, timeout: 600_000 };
    const { code, stdout, stderr } = await collect(spawn("nsenter", argv, options));
    if (code !== 0) throw new Error(`tofu ${args[0]} exited with ${code}:\n${stderr}`);
    return stdout;
  }

  const write = (file, content) => writeFileSync(join(dir, file), JSON.stringify(content));
  const storedAs = (resource, { resources }) =>
    resources.find(({ type, name }) => `${type}.${name}` === addressOf(resource));
  let applied = [];

  return {
    stop,

    async apply(resources) {
      write("main.tf.json", configOf(resources));
      await tofu("apply", "-auto-approve", "-parallelism=30");
      applied = resources;
    },

    /**
     * Takes applied resources with other inputs, and adds to each its `action`: "none", "update" or
     * "replace". Each gets a copy of the stored resource, so that one plan answers all.
     */
    async plan(changed) {
      const copies = changed.map((resource, index) => ({ ...resource, name: `copy${index}` }));
      const stored = JSON.parse(readFileSync(join(dir, "terraform.tfstate"), "utf8"));
      stored.resources.push(
        ...changed.map((it, index) => ({ ...storedAs(it, stored), name: copies[index].name })),
      );
      write("copies.tfstate", stored);
      write("main.tf.json", configOf([...applied, ...copies]));
      // Pulumi does not refresh either.
      await tofu("plan", "-refresh=false", "-state=copies.tfstate", "-out=plan");
      const { resource_changes: planned } = JSON.parse(await tofu("show", "-json", "plan"));
      return copies.map((copy, index) => {
        const { actions } = planned.find(({ address }) => address === addressOf(copy)).change;
        return { ...changed[index], action: actionNames[actions] };
      });
    },
  };
}
