// The exported types, written out member by member, so that a change behind a name shows too.
import { join } from "node:path";
import ts from "typescript";
import { checkout } from "../support/files.mjs";

const entryPoints = {
  k3span: join(checkout, "dist/components/index.d.ts"),
  automation: join(checkout, "dist/automation/index.d.ts"),
};

const isForeign = (symbol) =>
  symbol?.declarations?.[0]?.getSourceFile().fileName.includes("/node_modules/") ?? false;
const isHidden = ({ valueDeclaration: node }) =>
  node && ts.getCombinedModifierFlags(node) & ts.ModifierFlags.NonPublicAccessibilityModifier;

export function typeSurface() {
  const options = {
    strict: true,
    target: ts.ScriptTarget.ES2023,
    module: ts.ModuleKind.Node16,
    types: ["node"],
  };
  const program = ts.createProgram(Object.values(entryPoints), {
    ...options,
    typeRoots: [join(checkout, "node_modules/@types")],
  });
  const checker = program.getTypeChecker();
  const exported = Object.entries(entryPoints).flatMap(([entry, file]) =>
    checker
      .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))
      .map((alias) => {
        const symbol = checker.getAliasedSymbol(alias);
        return {
          place: `${entry} ${alias.name}`,
          symbol,
          type: checker.getDeclaredTypeOfSymbol(symbol),
        };
      }),
  );
  // A name for a choice of texts is lost wherever the choice is optional, so those are spelt out.
  const names = new Map(
    exported.filter(({ type }) => !type.isUnion()).map(({ symbol, type }) => [type, symbol.name]),
  );
  const surface = [];

  function describe(place, type, within) {
    const add = (kind) => void surface.push([place, kind]);
    const inside = [...within, type];
    if (within.length > 0 && names.has(type)) return add(names.get(type));
    if (within.includes(type)) return add("recursive");
    if (type.isUnion()) return type.types.forEach((member) => describe(place, member, within));
    if (checker.isArrayType(type) || checker.isTupleType(type))
      return describe(`${place}[]`, type.getNumberIndexType(), inside);
    if (type.isIntersection() && type.types[0].symbol?.name === "OutputInstance") {
      return describe(`${place}<Output>`, checker.getTypeArguments(type.types[0])[0], inside);
    }
    const isShape = type.isIntersection() || type.flags & ts.TypeFlags.Object;
    if (!isShape) return add(checker.typeToString(type));
    if (isForeign(type.symbol) && !type.symbol.name.startsWith("__")) return add(type.symbol.name);

    for (const signature of type.getCallSignatures()) describeCall(place, signature, inside);
    for (const index of checker.getIndexInfosOfType(type))
      describe(`${place}.*`, index.type, inside);
    for (const member of type.getProperties()) {
      // No entry point exports that symbol, and its name here has a number that any edit changes.
      if (member.name.startsWith("__@internal@")) continue;
      if (isHidden(member) || (type.isClass() && isForeign(member))) continue;
      describe(`${place}.${member.name}`, checker.getTypeOfSymbol(member), inside);
    }
  }

  function describeCall(place, signature, within) {
    for (const [index, { valueDeclaration }] of signature.parameters.entries()) {
      const kind = valueDeclaration.type.getText().replace(/\s+/g, " ");
      surface.push([
        `${place}(${index + 1})`,
        `${valueDeclaration.questionToken ? "optional " : ""}${kind}`,
      ]);
    }
    describe(`${place}()`, checker.getAwaitedType(signature.getReturnType()), within);
  }

  for (const { place, symbol, type } of exported) {
    describe(place, type, []);
    if (!type.isClass()) continue;
    for (const signature of checker.getTypeOfSymbol(symbol).getConstructSignatures())
      describeCall(`${place}.new`, signature, [type]);
  }
  return surface;
}
