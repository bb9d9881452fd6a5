// Generated data. The generator is seeded, so everyone in a class sees the same points.

function generate(size, make) {
  let state = 7;
  const uniform = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const noise = (spread) => spread * Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
  const rows = Array.from({ length: size }, (_, i) => make(i, noise));
  return { x: rows.map((row) => row.slice(0, 2).map((value) => Number(value.toFixed(2)))), y: rows.map((row) => row[2]) };
}

function clusters(size, spread, centres) {
  return generate(size, (i, noise) => {
    const [a, b, label] = centres[i % centres.length];
    return [a + noise(spread), b + noise(spread), label];
  });
}

export const SAMPLES = {
  "Three points": { x: [[3, 3], [4, 3], [1, 1]], y: [1, 1, -1] },
  Blobs: clusters(60, 0.6, [[5, 4.5, 1], [2, 2, -1]]),
  Noisy: clusters(80, 1.2, [[4.5, 4, 1], [2.5, 2.5, -1]]),
  XOR: clusters(60, 0.55, [[-2, 2, 1], [2, 2, -1], [2, -2, 1], [-2, -2, -1]]),
  Rings: generate(90, (i, noise) => {
    const radius = (i % 2 ? 3 : 1.2) + noise(0.22);
    return [radius * Math.cos(2.4 * i), radius * Math.sin(2.4 * i), i % 2 ? -1 : 1];
  }),
  "Three classes": clusters(75, 0.6, [[1, 1, "A"], [6, 1.5, "B"], [3.5, 5, "C"]]),
};
