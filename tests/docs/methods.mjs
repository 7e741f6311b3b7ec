// ClusterManager's methods, as its declarations give them.
import { join } from "node:path";
import ts from "typescript";
import { checkout } from "../support/files.mjs";

/** By name: the result's type, and the options' names, with `?` after an optional one. */
export function declaredMethods() {
  const file = join(checkout, "dist/automation/cluster-manager.d.ts");
  const program = ts.createProgram([file], { strict: true, module: ts.ModuleKind.NodeNext });
  const checker = program.getTypeChecker();
  const optionsOf = (parameter) =>
    checker
      .getPropertiesOfType(checker.getNonNullableType(checker.getTypeAtLocation(parameter)))
      .map(({ name, flags }) => (flags & ts.SymbolFlags.Optional ? `${name}?` : name));
  const { members } = program.getSourceFile(file).statements.find(ts.isClassDeclaration);
  return Object.fromEntries(
    members
      .filter(ts.isMethodDeclaration)
      .map(({ name, type, parameters }) => [
        name.getText(),
        { result: type.getText(), options: parameters.flatMap(optionsOf) },
      ]),
  );
}
