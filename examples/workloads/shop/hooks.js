/** @type {import("k3span").Transformer[]} */
exports.transformers = [
  (object, { cluster }) => {
    object.metadata.labels = { ...object.metadata.labels, cluster: cluster.name };
  },
];

/** @type {import("k3span").Validator[]} */
exports.validators = [
  function* pinnedImages(objects) {
    for (const object of objects) {
      for (const { image } of object.spec?.template?.spec.containers ?? []) {
        if (!/:\d/.test(image)) yield { object, message: `the image ${image} has no version` };
      }
    }
  },
];
