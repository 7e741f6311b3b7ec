import { decodePackages } from "../../host/provisions";
import { isAskedFor } from "../node-change";
import type { NodeOperation } from "./operation";

/** A package that leaves the list stays on the host, where something else may need it. */
export const installPackages: NodeOperation = {
  action: "reconfigure",
  applies(change) {
    const { before, after, isFreshHost } = change;
    const mayLackAll = isFreshHost || isAskedFor(change, "repaired");
    const had = decodePackages(mayLackAll ? "" : (before?.packages ?? ""));
    return decodePackages(after.packages).some((name) => !had.includes(name));
  },
  steps: () => ["install-packages"],
};
