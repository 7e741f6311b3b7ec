const isWanted = process.env.K3SPAN_TEST_SLOW === "1";
const skipped = (title) => `${title} (takes minutes; set K3SPAN_TEST_SLOW=1)`;

/** A suite that runs only with K3SPAN_TEST_SLOW=1, and otherwise says so. */
export function describeSlow(title, suite) {
  if (isWanted) describe(title, suite);
  else describe.skip(skipped(title), suite);
}

/** The same for one test. */
export function itSlow(title, test) {
  if (isWanted) it(title, test);
  else it.skip(skipped(title), test);
}
