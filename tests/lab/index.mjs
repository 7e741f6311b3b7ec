export { attachLab, startLab } from "./lib/lab.mjs";
