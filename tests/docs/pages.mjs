// The manual's pages, and the examples in them.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { checkout } from "../support/files.mjs";

export const pages = readdirSync(join(checkout, "docs"), { recursive: true })
  .filter((file) => file.endsWith(".md"))
  .map((file) => `docs/${file}`)
  .concat("README.md");

export const read = (page) => readFileSync(join(checkout, page), "utf8");

/** A page's fenced blocks. One that follows "… `NAME`:" is the content of that `file`. */
export function blocksOf(page) {
  const whole = read(page);
  return [...whole.matchAll(/^```(\w*)\n([^]*?)^```/gm)].map(({ 1: language, 2: text, index }) => {
    const before = whole.slice(0, index);
    return {
      language,
      text,
      where: `${page} line ${before.split("\n").length}`,
      heading: [...before.matchAll(/^##+ (.*)/gm)].at(-1)?.[1] ?? "",
      file: /`([\w./-]+\.\w+)`:\n\n$/.exec(before)?.[1],
    };
  });
}

export function blocksUnder(page, heading) {
  const blocks = blocksOf(page).filter((block) => block.heading === heading);
  assert.ok(blocks.length > 0, `${page} has no example under "${heading}".`);
  return blocks;
}
