import assert from "node:assert/strict";
import { object, objectsOf, renderFolder, renderSpec } from "../../support/workloads.mjs";

const apps = {
  "a.json": object("apps/v1 Deployment", "shop/web", { spec: { replicas: 1, list: [1], old: 1 } }),
  "b.json": object("apps/v1 Deployment", "shop/db", {
    metadata: { labels: { tier: "data" } },
    spec: {},
  }),
  "c.json": object("Service", "shop/web", { spec: {} }),
};
const specs = (keys) =>
  Object.fromEntries(
    objectsOf(apps, keys).map((it) => [`${it.kind} ${it.metadata.name}`, it.spec]),
  );

describe("patches", () => {
  it("change what their target selects, in order", () => {
    const patches = [
      { target: { kind: "deployment", name: "w*" }, merge: { spec: { replicas: 3, old: null } } },
      { target: { group: "apps", labels: { tier: "data" } }, merge: { spec: { list: [] } } },
      {
        target: { group: "apps", namespace: "shop" },
        json: [{ op: "add", path: "/spec/list/-", value: 2 }],
      },
    ];
    assert.deepEqual(specs({ patches }), {
      "Deployment web": { replicas: 3, list: [1, 2] },
      "Deployment db": { list: [2] },
      "Service web": {},
    });
  });

  it("are errors where they match nothing, do not apply or break an object", () => {
    const patches = [
      { target: { kind: "Deplyment" }, merge: { a: 1 } },
      { target: { kind: "Service" }, json: [{ op: "replace", path: "/spec/a/b", value: 1 }] },
      { target: { name: "db" }, merge: { metadata: { name: null } } },
    ];
    const expected =
      /patches.0: its target matches no.*\n.*c.json:1: manifests.0.patches.1 cannot replace \/spec\/a\/b.*\n.*b.json:1: metadata.name is required$/;
    assert.throws(() => specs({ patches }), expected);
    assert.throws(() => specs({ patches: [{ target: {} }] }), /give either merge or json/);
  });
});

describe("hooks", () => {
  const withHooks = (name, code, keys) =>
    objectsOf({ ...apps, [name]: code }, { hooks: name, ...keys });

  it("transform in place, by returning, and by dropping; as CommonJS or as a module", () => {
    const list = `[
      (object, { values }) => { object.spec.site = values.site; },
      (object) => (object.kind === "Service" ? null : { ...object, spec: { site: object.spec.site + "!" } }),
    ]`;
    for (const [name, start] of [
      ["hooks.js", "exports.transformers ="],
      ["hooks.mjs", "export const transformers ="],
    ]) {
      const objects = withHooks(name, `${start} ${list}`, { values: { site: "barn" } });
      assert.deepEqual(
        objects.map(({ spec }) => spec),
        [{ site: "barn!" }, { site: "barn!" }],
      );
    }
  });

  it("validate all folders' objects, and report every failure with its file", () => {
    const hooks = `exports.validators = [
      function* (objects) { for (const object of objects) if (!object.spec.replicas) yield { object, message: "no replicas" }; },
      (objects) => ["saw " + objects.length],
      function broken() { throw new Error("oops"); },
      async function late() {},
    ]`;
    const files = { "one/a.json": apps["a.json"], "two/b.json": apps["b.json"], "hooks.js": hooks };
    assert.throws(
      () => renderSpec(files, { manifests: [{ path: "one", hooks: "hooks.js" }, { path: "two" }] }),
      /two\/b.json:1: no replicas\n.*hooks.js: saw 2\n.*validator broken failed: oops\n.*validator late failed: it must not be async/,
    );
  });

  it("must be there, and export something", () => {
    assert.throws(() => withHooks("hooks.js", "exports.transformer = []"), /must export/);
    assert.throws(() => withHooks("hooks.js", "a b"), /hooks.js: Unexpected/);
    assert.throws(() => specs({ hooks: "gone.js" }), /gone.js: Cannot find/);
  });
});

describe("secret values", () => {
  const secretValues = { password: "s3cret-word" };
  const map = (name, data) =>
    `{ apiVersion: v1, kind: ConfigMap, metadata: { name: ${name} }, data: ${data} }`;
  const fields = (files, keys) =>
    renderFolder(files, {
      template: true,
      values: { user: "ann" },
      secretValues,
      ...keys,
    }).steps.map(({ secretFields }) => secretFields.map((path) => path.join(".")));

  it("are traced through filters, patches and transformers to the very field", () => {
    const files = {
      "a.yaml": map("a", "{ u: {${ values.user }$}, p: {${ values.password | b64encode }$} }"),
      "b.yaml": map("b", "{ {${ values.password }$}: key }"),
      "c.yaml": map("c", "{}"),
      "h.js": `exports.transformers = [(it, { values }) => { if (it.metadata.name === "c") it.data.t = [...values.password].reverse().join("") }]`,
    };
    const patches = [
      { target: { name: "c" }, merge: { metadata: { labels: { l: { $secret: "x" } } } } },
    ];
    assert.deepEqual(fields(files, { hooks: "h.js", patches }), [
      ["data.p"],
      ["data"],
      ["data.t", "metadata.labels.l"],
    ]);
  });

  it("make all of an object secret where they cannot be traced", () => {
    const text = `{% if values.password == "s3cret-word" %}${map("a", "{ a: b }")}{% endif %}`;
    assert.deepEqual(fields({ "a.yaml": text }), [["data"]]);
  });

  it("are refused in a name, and masked in errors", () => {
    assert.throws(
      () => fields({ "a.yaml": map("{${ values.password }$}", "{}") }),
      /cannot stay secret/,
    );
    const hooks = "exports.validators = [(_, { values }) => ['bad ' + values.password]]";
    assert.throws(
      () => fields({ "a.yaml": map("a", "{}"), "h.js": hooks }, { hooks: "h.js" }),
      /bad \[secret\]$/,
    );
  });

  it("make Secrets from config", () => {
    const secrets = { login: { namespace: ["a", "b"], data: { token: "é\n" } } };
    const { steps } = renderSpec({}, { secrets });
    assert.deepEqual(
      steps.map(({ id }) => id),
      ["Secret/a/login", "Secret/b/login"],
    );
    assert.deepEqual(
      [steps[0].object.data, steps[0].secretFields],
      [{ token: "w6kK" }, [["data"]]],
    );
  });
});

describe("large folders", () => {
  /** Four times the work may take twice that much longer; a quadratic one would take sixteen times. */
  function assertLinear(render, size) {
    const cost = (count) => {
      const before = process.cpuUsage();
      render(count);
      return process.cpuUsage(before).user;
    };
    cost(size / 4);
    const [small, large] = [cost(size / 4), cost(size)];
    assert.ok(large < small * 10, `${small} µs, then ${large} µs`);
  }
  const times = (length, make) => Array.from({ length }, (_, index) => make(index));

  it("take 1,000 patches on 10,000 objects in linear time", () =>
    assertLinear((count) => {
      const files = {
        "a.json": times(count, (index) => object("ConfigMap", `map-${index}-a`)).join("\n"),
      };
      const patches = times(count / 10, (index) => ({
        target: { kind: "ConfigMap", name: `map-${index}-${index % 2 ? "a" : "*"}` },
        merge: { data: { patched: "yes" } },
      }));
      assert.equal(objectsOf(files, { patches }).filter(({ data }) => data).length, count / 10);
    }, 10_000)).timeout(60_000);

  it("take 3,000 applications of a template in linear time, with as many values", () =>
    assertLinear((count) => {
      const apply = times(count, (at) => ({ name: "map", values: { at } }));
      const files = {
        ".map": object("ConfigMap", "{${ values.sites[values.at].name }$}"),
        "a.tmpl.yaml": JSON.stringify({ define: [{ name: "map", path: ".map" }], apply }),
      };
      const sites = times(count, (index) => ({ name: `site-${index}` }));
      assert.equal(objectsOf(files, { values: { sites } }).length, count);
    }, 3000)).timeout(60_000);

  it("let a patch select by what an earlier one has set", () => {
    const patches = [
      { target: { name: "a" }, merge: { metadata: { name: "b", labels: { tier: "front" } } } },
      { target: { name: "b", labels: { tier: "front" } }, merge: { data: { seen: "yes" } } },
    ];
    assert.deepEqual(objectsOf({ "a.json": object("ConfigMap", "a") }, { patches })[0].data, {
      seen: "yes",
    });
  });
});
