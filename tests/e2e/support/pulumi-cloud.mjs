// As much of Pulumi Cloud's API as the CLI needs to start a deployment. It prints each request for one.
// A deployment of the branch "broken" fails before Pulumi runs.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const stack = "/api/stacks/acme/k3span/farm";
let version = 1;
let isPreviewing = false;

const previewEvents = [
  { summaryEvent: { resourceChanges: { same: 12 }, isPreview: true } },
  { cancelEvent: {} },
];

const answers = {
  "GET /api/user": () => ({ githubLogin: "pat", organizations: [{ githubLogin: "acme" }] }),
  "GET /api/capabilities": () => ({ capabilities: [] }),
  [`GET ${stack}`]: () => ({ orgName: "acme", projectName: "k3span", stackName: "farm", version }),
  [`GET ${stack}/export`]: () => ({ version: 3, deployment: {} }),
  [`GET ${stack}/updates`]: () => ({ updates: [{ kind: "update", result: "succeeded", version }] }),
  [`GET ${stack}/deployments/1/logs`]: () => ({
    lines: [
      { line: "added 300 packages\n" },
      ...(isPreviewing ? [{ header: "pulumi preview" }] : []),
    ],
  }),
  [`GET ${stack}/deployments/1/updates`]: () => [{ updateID: "2", version }],
  [`GET ${stack}/update/2/events`]: () => ({ events: previewEvents }),
  [`POST ${stack}/deployments`]: async (request) => {
    const body = await json(request);
    console.log(JSON.stringify(body));
    const runs = body.sourceContext?.git.branch !== "broken";
    isPreviewing = runs && body.operation === "preview";
    if (runs && !isPreviewing) version++;
    return { id: "1", consoleUrl: "https://cloud.example/deployments/1" };
  },
};

createServer(async (request, response) => {
  const answer = answers[`${request.method} ${request.url.split("?")[0]}`];
  response.writeHead(answer ? 200 : 404, { "content-type": "application/json" });
  response.end(
    JSON.stringify(answer ? await answer(request) : { code: 404, message: "Not found" }),
  );
}).listen(8099, "127.0.0.1", () => console.log("listening"));
