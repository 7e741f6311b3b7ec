// Small objects for the tests of workloads.

const object = (apiVersion, kind, name, body) => ({
  apiVersion,
  kind,
  metadata: { name },
  ...body,
});
const pod = (command, more) => ({
  terminationGracePeriodSeconds: 0,
  containers: [{ name: "main", image: "busybox:1.37", command }],
  ...more,
});

export const configMap = (name, data) => object("v1", "ConfigMap", name, { data });

export function deployment(name, spec = {}, track = "first") {
  const labels = { app: name, track };
  const template = { metadata: { labels }, spec: pod(["sleep", "9999"]) };
  return object("apps/v1", "Deployment", name, {
    spec: { replicas: 1, selector: { matchLabels: labels }, template, ...spec },
  });
}

export const job = (name, word) =>
  object("batch/v1", "Job", name, {
    spec: { template: { spec: pod(["echo", word], { restartPolicy: "Never" }) } },
  });

export const claim = (name, storageClassName) =>
  object("v1", "PersistentVolumeClaim", name, {
    spec: {
      storageClassName,
      accessModes: ["ReadWriteOnce"],
      resources: { requests: { storage: "1Mi" } },
    },
  });

export const goat = (name, spec) => object("farm.example/v1", "Goat", name, { spec });

const goatSpec = { type: "object", properties: { legs: { type: "integer" } } };
export const goatCrd = object(
  "apiextensions.k8s.io/v1",
  "CustomResourceDefinition",
  "goats.farm.example",
  {
    spec: {
      group: "farm.example",
      scope: "Namespaced",
      names: { kind: "Goat", plural: "goats" },
      versions: [
        {
          name: "v1",
          served: true,
          storage: true,
          schema: { openAPIV3Schema: { type: "object", properties: { spec: goatSpec } } },
        },
      ],
    },
  },
);

const webhook = object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "vet", {
  webhooks: [
    {
      name: "vet.farm.example",
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      clientConfig: { url: "{{ .Values.url }}", caBundle: "{{ .Values.caBundle }}" },
      rules: [
        {
          apiGroups: ["farm.example"],
          apiVersions: ["*"],
          resources: ["goats"],
          operations: ["CREATE"],
        },
      ],
    },
  ],
});

const documents = (...objects) => objects.map((it) => JSON.stringify(it, null, 1)).join("\n---\n");

/** With a `url`, an operator of goats; without, one ConfigMap. */
export const vetChart = {
  "vet/Chart.yaml": "{ apiVersion: v2, name: vet, version: 1.0.0 }",
  "vet/templates/all.yaml": `{{ if .Values.url }}
${documents(goatCrd, webhook, deployment("vet"))}
{{ else }}
${documents(configMap("{{ .Release.Name }}", { note: "{{ .Values.note }}" }))}
{{ end }}`,
};

export const namespace = (name) => object("v1", "Namespace", name);

export const inNamespace = (name, it) => ({ ...it, metadata: { ...it.metadata, namespace: name } });

export const listOf = (items) => JSON.stringify({ apiVersion: "v1", kind: "List", items });

export const middleware = (name) =>
  object("traefik.io/v1alpha1", "Middleware", name, {
    spec: { stripPrefix: { prefixes: ["/shop"] } },
  });

/** Runs a shell command with a claim's volume at /data. */
export const podOnClaim = (name, claimName, command) =>
  object("v1", "Pod", name, {
    spec: {
      restartPolicy: "Never",
      volumes: [{ name: "data", persistentVolumeClaim: { claimName } }],
      containers: [
        {
          ...pod(["sh", "-c", command]).containers[0],
          volumeMounts: [{ name: "data", mountPath: "/data" }],
        },
      ],
    },
  });

/** With `onlyAtInstall`, its claim is dropped in a way that rendering the chart does not show. */
export const storeChart = {
  "store/Chart.yaml": "{ apiVersion: v2, name: store, version: 1.0.0 }",
  "store/values.yaml": "{ persistence: { enabled: false }, size: small }",
  "store/templates/hook.yaml": `{{ if .Values.hook }}
{ apiVersion: v1, kind: ConfigMap, metadata: { name: db-hook, annotations: { helm.sh/hook: pre-upgrade } } }
{{ end }}`,
  "store/templates/all.yaml": `${documents(configMap("{{ .Release.Name }}", { size: "{{ .Values.size }}" }))}
{{ if and .Values.persistence.enabled (or .Release.IsInstall (not .Values.onlyAtInstall)) }}
---
${documents(claim("{{ .Release.Name }}-data"))}
{{ end }}`,
};
