import assert from "node:assert/strict";
import {
  cloudCredentials,
  registriesFromEnv,
} from "../../../../dist/automation/compat/environment.js";

const terraform = (variables) =>
  Object.fromEntries(Object.entries(variables).map(([key, value]) => [`TF_VAR_${key}`, value]));

describe("cluster-builder's environment", () => {
  it("gives AWS its variables, but never half of another login", () => {
    const env = terraform({ aws_region: "eu-west-2", aws_access_key: "id", aws_secret_key: "key" });
    assert.deepEqual(cloudCredentials(env), {
      AWS_ACCESS_KEY_ID: "id",
      AWS_SECRET_ACCESS_KEY: "key",
      AWS_REGION: "eu-west-2",
    });
    assert.deepEqual(cloudCredentials({ ...env, AWS_ACCESS_KEY_ID: "own" }), {
      AWS_REGION: "eu-west-2",
    });
  });

  it("gives OpenStack the variables of the chosen method only", () => {
    const both = {
      openstack_auth_url: "url",
      openstack_application_credential_id: "id",
      openstack_application_credential_secret: "s",
      openstack_user_name: "pat",
      openstack_password: "p",
    };
    const by = (method) => cloudCredentials(terraform({ ...both, openstack_auth_method: method }));
    assert.deepEqual(by("appcreds"), {
      OS_AUTH_URL: "url",
      OS_APPLICATION_CREDENTIAL_ID: "id",
      OS_APPLICATION_CREDENTIAL_SECRET: "s",
    });
    assert.deepEqual(by("userpass"), { OS_AUTH_URL: "url", OS_USERNAME: "pat", OS_PASSWORD: "p" });
    assert.throws(() => by("token"), /"token" is not one of/);
  });

  it("refuses registry lists of unequal length, as a comma in a password makes them", () => {
    const env = {
      DOCKER_REGISTRIES: "a.example",
      DOCKER_USERNAMES: "pat",
      DOCKER_PASSWORDS: "x,y",
    };
    assert.throws(() => registriesFromEnv(env), /They list 1, 1 and 2\.$/);
  });
});
