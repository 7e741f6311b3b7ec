import assert from "node:assert/strict";
import { registries } from "../../../../dist/core/spec/host-schemas.js";
import { parseNodeText } from "../../../../dist/core/spec/node-text.js";

describe("registries.yaml", () => {
  it("is taken in the forms that k3s takes", () => {
    const text = `mirrors:
  docker.io:
  "*":
  quay.io: { endpoint: }
configs:
  a.example:
  b.example: { auth: { username: 007, password: 123456 }, tls: }
  c.example: { auth: { identity_token: t, password: "" } }
auths:
`;
    const expected = {
      mirrors: { "docker.io": {}, "*": {}, "quay.io": { endpoint: [] } },
      configs: {
        "a.example": {},
        "b.example": { auth: { username: "007", password: "123456" }, tls: {} },
        "c.example": { auth: { identity_token: "t", password: "" } },
      },
      auths: {},
    };
    assert.deepEqual(registries.parse(parseNodeText(text)), expected);
    assert.deepEqual(registries.parse(expected), expected);
  });
});
