// Kubernetes' quantities, such as 500m and 8Gi.
import { memoryParser } from "k8s-resource-parser";

/** The parser is slow, and a cluster's pods share a few spellings. */
const parsed = new Map<string, number>();
const spellingsKept = 10_000;

/** NaN for text that is no quantity. */
export function quantity(text: string): number {
  if (parsed.size > spellingsKept) parsed.clear();
  const amount = parsed.get(text) ?? parse(text);
  parsed.set(text, amount);
  return amount;
}

function parse(text: string): number {
  try {
    // It reads any quantity, whatever its name says.
    return memoryParser(text);
  } catch {
    return NaN;
  }
}
