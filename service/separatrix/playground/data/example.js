// A generated table of customers, for a visitor who has no file at hand.

import { seeded } from "../core/random.js";

const ROWS = 1000;
const CONTRACTS = ["monthly", "monthly", "one year", "two years"];
const REGIONS = ["north", "east", "south", "west"];

export function exampleFile() {
  const { uniform, noise } = seeded();
  const below = (/** @type {number} */ limit) => Math.floor(limit * uniform());
  const lines = Array.from({ length: ROWS }, (_, row) => {
    const months = 1 + below(72);
    const contract = CONTRACTS[below(CONTRACTS.length)];
    const charge = Math.max(15, 70 + noise(22));
    const calls = Math.floor(-1.5 * Math.log(uniform()));
    const score = 4 * Math.exp(-months / 14) + (contract === "monthly" ? 1.6 : 0) + 0.03 * charge + 0.5 * calls - 5.5;
    const hasLeft = uniform() < 1 / (1 + Math.exp(-score));
    const region = REGIONS[below(REGIONS.length)];
    return [`C${1001 + row}`, months, contract, charge.toFixed(2), calls, region, hasLeft ? "yes" : "no"].join();
  });
  const header = "customer_id,months,contract,monthly_charge,support_calls,region,churn";
  return new File([`${[header, ...lines].join("\n")}\n`], "example-customers.csv", { type: "text/csv" });
}
