import { createProgram } from "../../dist/automation/cli/main.js";

/** Each command's arguments and flags. */
export function flagSurface() {
  return createProgram().commands.flatMap((command) => {
    const name = command.name();
    const words = command.registeredArguments.map(({ required, variadic }, index) => [
      `${name} argument ${index + 1}`,
      `${required ? "required" : "optional"}${variadic ? " list" : ""}`,
    ]);
    const flags = command.options.flatMap(({ long, short, required, mandatory }) =>
      [long, short]
        .filter(Boolean)
        .map((flag) => [
          `${name} ${flag}`,
          `${mandatory ? "required " : ""}${required ? "value" : "switch"}`,
        ]),
    );
    return [[name, "command"], ...words, ...flags];
  });
}
