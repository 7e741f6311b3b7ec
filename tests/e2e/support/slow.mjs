/** A suite that runs only with K3SPAN_TEST_SLOW=1, and otherwise says so. */
export function describeSlow(title, suite) {
  if (process.env.K3SPAN_TEST_SLOW === "1") describe(title, suite);
  else describe.skip(`${title} (takes minutes; set K3SPAN_TEST_SLOW=1)`, suite);
}
