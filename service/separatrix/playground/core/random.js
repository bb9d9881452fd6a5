// Random numbers that are the same on every visit.

/** Returns Park and Miller's generator, as uniform numbers in (0, 1) and as normal noise of a given spread. */
export function seeded() {
  let seed = 7;
  function uniform() {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  }
  /** @param {number} spread */
  const noise = (spread) => spread * Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
  return { uniform, noise };
}
