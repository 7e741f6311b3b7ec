import { z } from "zod";
import { text } from "../core/inputs.mjs";

const LABEL = "[A-Za-z0-9]([\\w.-]{0,61}[A-Za-z0-9])?";

export const labels = z.record(
  text.regex(new RegExp(`^([a-z0-9.-]+/)?${LABEL}$`)),
  text.regex(new RegExp(`^(${LABEL})?$`)),
);

/** Resources have their id as text, and name each other by number. */
export const numericId = z.int();

export const ZONE_OF = {
  fsn1: "eu-central",
  nbg1: "eu-central",
  hel1: "eu-central",
  ash: "us-east",
  hil: "us-west",
  sin: "ap-southeast",
};
export const location = z.enum(Object.keys(ZONE_OF));
export const networkZone = z.enum(Object.values(ZONE_OF));

export const serverType = text.regex(/^(cx|cpx|cax|ccx)\d\d$/, "server type not found");
/** In GB. The real ones grow with the first digit, though less evenly. */
export const diskOf = (type) => 40 * 2 ** (Number(type.at(-2)) - 2);
export const architectureOf = (type) => (type.startsWith("cax") ? "arm" : "x86");

export const IMAGES = [
  "ubuntu-22.04",
  "ubuntu-24.04",
  "debian-12",
  "debian-13",
  "rocky-9",
  "centos-stream-9",
]
  .flatMap((name) => ["x86", "arm"].map((architecture) => ({ name, architecture })))
  .map((image, index) => ({ ...image, id: index + 1 }));

/** For the types whose name is unique in a project. */
export const named = { autoName: "name", unique: ({ name }) => [`the name ${name}`] };

/** Every public interface is on this one network. */
export const publicLink = (address, firewall) => ({
  network: "hcloud",
  address,
  publicAddress: address,
  firewall,
});
