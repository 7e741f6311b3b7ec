// Holds the lab's stand-in for AWS against the real provider: which changes replace a resource?
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { aws as cloud } from "../../dist/core/clouds/aws.js";
import { aws } from "../lab/clouds/aws/index.mjs";
import { Provider } from "../lab/clouds/core/provider.mjs";
import { run } from "../lab/lib/process.mjs";
import { changes } from "./support/aws-changes.mjs";
import { canBeHad } from "./support/programs.mjs";
import { describeSlow } from "./support/slow.mjs";
import { startTerraform } from "./support/terraform.mjs";

const profile = { type: "aws:iam:IamInstanceProfile", name: "role", inputs: { name: "role" } };

const kindOf = ({ type }) => type.split(":").at(-1);

/** Such as `rootBlockDevice.volumeSize`. Tags and lists of plain values count as one input. */
function pathsOf(inputs) {
  return Object.entries(inputs).flatMap(([key, value]) => {
    const [prefix, block] = Array.isArray(value) ? [`${key}.0`, value[0]] : [key, value];
    if (key === "tags" || !(block instanceof Object)) return key;
    return pathsOf(block).map((path) => `${prefix}.${path}`);
  });
}

const valueAt = (inputs, path) => path.split(".").reduce((value, key) => value?.[key], inputs);

function withValue(inputs, [key, ...deeper], value) {
  const copy = structuredClone(inputs ?? {});
  if (deeper.length > 0) copy[key] = withValue(copy[key], deeper, value);
  else if (value === undefined) delete copy[key];
  else copy[key] = value instanceof Function ? value(copy[key]) : value;
  return copy;
}

/** The resource once for each change of its kind that makes a difference to it. */
function variantsOf(resource) {
  return Object.entries(changes[kindOf(resource)] ?? {})
    .flatMap(([path, values]) =>
      values.map((value) => ({
        ...resource,
        change: `${path} = ${JSON.stringify(value) ?? value}`,
        olds: resource.inputs,
        inputs: withValue(resource.inputs, path.split("."), value),
      })),
    )
    .filter(({ olds, inputs }) => !isDeepStrictEqual(olds, inputs));
}

function standInReplaces({ type, name, olds, inputs }) {
  const urn = `urn:pulumi:test::k3span::${type}::${name}`;
  return (
    new Provider(undefined, aws).diff(urn, olds, olds, { ...inputs, __defaults: [] }, []).replaces
      .length > 0
  );
}

describeSlow("the stand-in for AWS", () => {
  let inNewVpc, inExistingVpc;

  before(async () => {
    const program = fileURLToPath(new URL("support/aws-inputs.mjs", import.meta.url));
    ({ inNewVpc, inExistingVpc } = JSON.parse(await run([process.execPath, program])));
  });

  it("is compared on every input that k3span sets, with any setting", () => {
    const used = new Set([...inNewVpc.settings, ...inExistingVpc.settings]);
    assert.deepEqual([...used].sort(), Object.keys(cloud.schema.shape).sort());

    const tried = inNewVpc.resources.flatMap(variantsOf).flatMap((it) =>
      pathsOf({ ...it.inputs, ...it.olds })
        .filter((path) => !isDeepStrictEqual(valueAt(it.olds, path), valueAt(it.inputs, path)))
        .map((path) => `${kindOf(it)} ${path}`),
    );
    const untried = [...inNewVpc.resources, ...inExistingVpc.resources]
      .flatMap((it) => pathsOf(it.inputs).map((path) => `${kindOf(it)} ${path}`))
      .filter((input) => !tried.includes(input));
    assert.deepEqual(untried, [], "Add these to support/aws-changes.mjs.");
  });

  const canRun = canBeHad("tofu") && canBeHad("moto_server");
  const title = "beside Terraform's provider";
  (canRun ? describe : describe.skip)(canRun ? title : `${title} (needs micromamba)`, () => {
    let terraform, unchanged, changed;

    before(async function () {
      // A first run installs the provider.
      this.timeout("30m");
      terraform = await startTerraform();
      const { resources } = inNewVpc;
      await terraform.apply([profile, ...resources]);
      const planned = await terraform.plan([...resources, ...resources.flatMap(variantsOf)]);
      [unchanged, changed] = [planned.slice(0, resources.length), planned.slice(resources.length)];
    });

    after(() => terraform?.stop());

    it("starts from k3span's own resources, which the provider makes and then leaves alone", () => {
      assert.deepEqual(
        unchanged.filter(({ action }) => action !== "none"),
        [],
      );
    });

    it("replaces a resource for the same changes", () => {
      const disagreements = changed
        .filter((it) => (it.action === "replace") !== standInReplaces(it))
        .map(({ name, change, action }) => `${name}, ${change}: the provider plans ${action}`);
      assert.deepEqual(disagreements, []);
    });

    it("is compared on changes that the provider sees, apart from a profile that is taken away", () => {
      const unseen = changed.filter(({ action }) => action === "none").map(({ change }) => change);
      assert.deepEqual(
        [...new Set(unseen)],
        ['iamInstanceProfile = ""', "iamInstanceProfile = undefined"],
      );
    });
  });
});
