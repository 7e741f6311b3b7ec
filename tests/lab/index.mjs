export { attachLab, removeLab, startLab } from "./lib/lab.mjs";
export { prepare } from "./lib/prepare.mjs";
