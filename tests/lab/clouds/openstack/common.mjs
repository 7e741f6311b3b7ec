import { z } from "zod";
import { text } from "../core/inputs.mjs";

const shortText = text.max(255);

/** The inputs that most of Neutron's and Octavia's resources take, and change in place. */
export const labelling = { name: shortText, description: shortText, tags: z.array(shortText) };
export const LABELLING = Object.keys(labelling);
