// Saves today's types and flags. The saved cluster stays as its release wrote it.
import { flagSurface } from "./flags.mjs";
import { saveSurface } from "./saved.mjs";
import { typeSurface } from "./types.mjs";

saveSurface("types.tsv", typeSurface());
saveSurface("flags.tsv", flagSurface());
