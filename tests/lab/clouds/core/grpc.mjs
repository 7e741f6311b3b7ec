// Pulumi's provider protocol. The SDK's own server drops the provider's config and has no preview.
import { createRequire } from "node:module";
import { promisify } from "node:util";
import { sdkVersion } from "../../engine/plugins.mjs";
import { HalfMade, Provider } from "./provider.mjs";

const fromPulumi = createRequire(createRequire(import.meta.url).resolve("@pulumi/pulumi"));
const grpc = fromPulumi("@grpc/grpc-js");
const { Empty } = fromPulumi("google-protobuf/google/protobuf/empty_pb");
const { Struct } = fromPulumi("google-protobuf/google/protobuf/struct_pb");
const { Any } = fromPulumi("google-protobuf/google/protobuf/any_pb");
const { Status } = fromPulumi("./proto/status_pb");
const { PluginInfo } = fromPulumi("./proto/plugin_pb");
const { ResourceProviderService } = fromPulumi("./proto/provider_grpc_pb");
const messages = fromPulumi("./proto/provider_pb");

const { DIFF_NONE, DIFF_SOME } = messages.DiffResponse.DiffChanges;
const plain = (struct) => struct?.toJavaScript() ?? {};
// The trip through JSON drops what is undefined.
const struct = (value) => Struct.fromJavaScript(JSON.parse(JSON.stringify(value)));

const diffResponse = ({ changed, replaces, deleteFirst = false }) =>
  new messages.DiffResponse()
    .setChanges(changed.length > 0 ? DIFF_SOME : DIFF_NONE)
    .setDiffsList(changed)
    .setReplacesList(replaces)
    .setDeletebeforereplace(deleteFirst);

const methodsOf = (provider, version) => ({
  getPluginInfo: () => new PluginInfo().setVersion(version),
  cancel: () => new Empty(),
  diffConfig: (call) =>
    diffResponse(provider.diffConfig(plain(call.getOldInputs()), plain(call.getNews()))),
  configure(call) {
    provider.configure(plain(call.getArgs()));
    // Secrets are not accepted, so the engine unwraps them and marks the same outputs.
    return new messages.ConfigureResponse().setSupportspreview(true);
  },
  async invoke(call) {
    const result = await provider.invoke(call.getTok(), plain(call.getArgs()));
    return new messages.InvokeResponse().setReturn(struct(result));
  },
  check(call) {
    const inputs = provider.check(call.getUrn(), plain(call.getOlds()), plain(call.getNews()));
    return new messages.CheckResponse().setInputs(struct(inputs));
  },
  diff(call) {
    const [outputs, olds, news] = [call.getOlds(), call.getOldInputs(), call.getNews()].map(plain);
    return diffResponse(
      provider.diff(call.getUrn(), outputs, olds, news, call.getIgnorechangesList()),
    );
  },
  async create(call) {
    const inputs = plain(call.getProperties());
    const { id = "", ...outputs } = await provider.create(call.getUrn(), inputs, call.getPreview());
    return new messages.CreateResponse().setId(id).setProperties(struct(outputs));
  },
  read(call) {
    const { id = "", ...outputs } = provider.read(call.getId()) ?? {};
    return new messages.ReadResponse().setId(id).setProperties(struct(outputs));
  },
  async update(call) {
    const [outputs, news] = [call.getOlds(), call.getNews()].map(plain);
    const result = call.getPreview()
      ? provider.previewUpdate(call.getUrn(), outputs, news)
      : await provider.update(call.getId(), news);
    return new messages.UpdateResponse().setProperties(struct({ ...result, id: undefined }));
  },
  async delete(call) {
    await provider.delete(call.getUrn(), call.getId());
    return new Empty();
  },
});

/** How a provider tells the engine of a resource that exists although its creation failed. */
function detailsOf(error) {
  const metadata = new grpc.Metadata();
  if (!(error instanceof HalfMade)) return metadata;
  const { id, ...outputs } = error.outputs;
  const failure = new messages.ErrorResourceInitFailed()
    .setId(id)
    .setProperties(struct(outputs))
    .setInputs(struct(error.inputs))
    .setReasonsList([error.message]);
  const detail = new Any();
  detail.pack(failure.serializeBinary(), "pulumirpc.ErrorResourceInitFailed");
  const status = new Status();
  status.setCode(grpc.status.UNKNOWN);
  status.setMessage(error.message);
  status.addDetails(detail);
  metadata.add("grpc-status-details-bin", Buffer.from(status.serializeBinary()));
  return metadata;
}

/** Serves one provider on the hub's loopback. `env` is that of the plugin's process. */
export async function serveProvider(world, cloud, env) {
  const methods = methodsOf(new Provider(world, cloud, env), sdkVersion(cloud.name));
  const handlers = Object.entries(methods).map(([name, method]) => [
    name,
    async ({ request }, reply) => {
      try {
        reply(null, await method(request));
      } catch (error) {
        reply({ code: grpc.status.UNKNOWN, details: error.message, metadata: detailsOf(error) });
      }
    },
  ]);
  const server = new grpc.Server();
  server.addService(ResourceProviderService, Object.fromEntries(handlers));
  const bind = promisify(server.bindAsync.bind(server));
  const port = await bind("127.0.0.1:0", grpc.ServerCredentials.createInsecure());
  return { port, stop: () => server.forceShutdown() };
}
