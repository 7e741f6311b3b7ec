// The CLI and its Node language host, which must lie side by side.
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { releaseUrl } from "./download.mjs";
import { goBuild } from "./go.mjs";
import { downloadOrBuild, findOnPath, isProgram } from "./obtain.mjs";

const CLI = "pulumi";
const HOST = "pulumi-language-nodejs";
const CLI_MODULE = fileURLToPath(new URL("cli", import.meta.url));
const HOST_MODULE = fileURLToPath(new URL("language-host", import.meta.url));

export async function ensurePulumi(cache, log) {
  const installed = findOnPath(CLI, cache);
  const beside = installed && path.dirname(fs.realpathSync(installed));
  if (beside && isProgram(path.join(beside, HOST))) return programs(beside, beside);

  const version = requiredVersion(CLI_MODULE, "github.com/pulumi/pulumi/pkg/v3");
  const archive = `pulumi-v${version}-${process.platform}-${process.arch}.tar.gz`;
  const url = releaseUrl("pulumi", version, archive);
  const { folder, downloaded } = await downloadOrBuild(
    { name: CLI, url, build: buildBoth(version) },
    cache,
    log,
  );
  if (downloaded) return programs(path.join(folder, "pulumi"), url);

  const hostVersion = requiredVersion(HOST_MODULE, "github.com/pulumi/pulumi/sdk/v3");
  return programs(folder, `Go module v${version}`, `Go module v${hostVersion}`);
}

function programs(folder, source, hostSource = source) {
  return [
    { name: CLI, file: path.join(folder, CLI), real: true, source },
    { name: HOST, file: path.join(folder, HOST), real: true, source: hostSource },
  ];
}

function buildBoth(version) {
  const cli = goBuild({
    name: CLI,
    moduleDir: CLI_MODULE,
    goPackage: "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi",
    // The Automation API refuses a CLI that reports no version.
    variables: { "github.com/pulumi/pulumi/sdk/v3/go/common/version.Version": `v${version}` },
  });
  const host = goBuild({
    name: "language-host",
    moduleDir: HOST_MODULE,
    goPackage: "github.com/pulumi/pulumi/sdk/v3/nodejs/cmd/pulumi-language-nodejs",
    // Its proxy is older than resource hooks and refuses them, so programs talk to the engine itself.
    edit: {
      file: "main.go",
      from: 'fmt.Sprintf("127.0.0.1:%d", handle.Port)',
      to: "req.GetMonitorAddress()",
    },
  });
  return {
    inputs: [cli.inputs, host.inputs],
    async run(folder, log) {
      await cli.run(folder, log);
      await host.run(folder, log);
      const wrapper = fs.readFileSync(path.join(HOST_MODULE, "wrapper.sh"));
      fs.writeFileSync(path.join(folder, HOST), wrapper, { mode: 0o755 });
    },
  };
}

function requiredVersion(moduleDir, dependency) {
  const words = fs.readFileSync(path.join(moduleDir, "go.mod"), "utf8").split(/\s+/);
  return words[words.indexOf(dependency) + 1].replace(/^v/, "");
}
