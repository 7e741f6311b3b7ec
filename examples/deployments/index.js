// In a stack of its own, so that destroying the cluster does not take the settings that run the destroy.
const pulumi = require("@pulumi/pulumi");
const { DeploymentSettings } = require("@pulumi/pulumiservice");

const config = new pulumi.Config();

new DeploymentSettings("cluster", {
  organization: pulumi.getOrganization(),
  project: "k3span",
  stack: config.require("cluster"),
  // A pool of your own runners has addresses that adminCidrs can name.
  agentPoolId: config.get("agentPoolId"),
  sourceContext: {
    git: { repoUrl: config.require("repoUrl"), branch: config.get("branch") ?? "refs/heads/main" },
  },
  operationContext: {
    // It also compiles the program.
    preRunCommands: ["npm ci"],
    options: { skipInstallDependencies: true },
    // The cluster's stack file names this in ssh.keyEnv.
    environmentVariables: { K3SPAN_SSH_KEY: config.requireSecret("sshKey") },
  },
});
