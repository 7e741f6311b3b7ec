import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import ts from "typescript-eslint";

const forbidImports = (folder, group) => ({
  files: [`${folder}/**/*.ts`],
  rules: { "no-restricted-imports": ["error", { patterns: [{ group }] }] },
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
  forbidImports("core", ["@pulumi/*", "**/components/**", "**/automation/**", "**/program/**"]),
  forbidImports("components", ["**/automation/**", "**/program/**", "!@pulumi/**"]),
  forbidImports("automation", ["**/components/**", "**/program/**"]),
);
