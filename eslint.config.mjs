import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import ts from "typescript-eslint";

/** From the bottom up. Each may import the files at core's top and the folders before it. */
const coreFolders = [
  "ssh",
  "k3s",
  "tunnel",
  "values",
  "clouds",
  "spec",
  "manifests",
  "state",
  "kube",
  "host",
  "network",
  "tailnet",
  "backup",
  "lifecycle",
  "adoption",
  "pools",
];

const forbidImports = (files, ...patterns) => ({
  files: [files],
  rules: { "no-restricted-imports": ["error", { patterns }] },
});

const outsideCore = {
  group: ["@pulumi/*", "**/components/**", "**/automation/**", "**/program/**"],
};

const laterFolders = (folders, from = "(\\.\\./)+") => ({
  regex: `^${from}(${folders.join("|")})(/|$)`,
  message: "A folder of core imports only those before it in eslint.config.mjs.",
});

export default defineConfig(
  { ignores: ["dist"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ["**/*.js"], languageOptions: { sourceType: "commonjs" } },
  { files: ["tests/**"], languageOptions: { globals: globals.mocha } },
  {
    files: ["**/*.ts"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true }],
    },
  },
  // The files at core's top, and a folder that has no place in the order yet.
  forbidImports("core/**/*.ts", outsideCore, laterFolders(coreFolders, "(\\.\\.?/)+")),
  coreFolders.map((folder, index) => {
    const later = coreFolders.slice(index + 1);
    const order = later.length > 0 ? [laterFolders(later)] : [];
    return forbidImports(`core/${folder}/**/*.ts`, outsideCore, ...order);
  }),
  forbidImports("components/**/*.ts", {
    group: ["**/automation/**", "**/program/**", "!@pulumi/**"],
  }),
  forbidImports("automation/**/*.ts", { group: ["**/components/**", "**/program/**"] }),
  forbidImports("automation/engine/**/*.ts", {
    group: ["**/components/**", "**/program/**", "**/compat/**", "**/operations/**"],
  }),
);
