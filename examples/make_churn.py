"""Writes churn.csv: invented customers of a telephone company, and whether each one left."""

import csv
import math
import random
from pathlib import Path

# These are what each contract and each way of paying adds to the log odds of leaving.
CONTRACTS = {"monthly": 0.0, "one year": -1.5, "two years": -2.8}
PAYMENTS = {"card": 0.0, "direct debit": -0.3, "invoice": 0.5}
REGIONS = ["north", "south", "east", "west"]  # The region has no effect.

rng = random.Random(0)
with Path(__file__).with_name("churn.csv").open("w", newline="") as file:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["id", "tenure", "contract", "monthly_charge", "support_calls", "payment", "region", "churn"])
    for number in range(1, 801):
        tenure = min(72, 1 + int(rng.expovariate(1 / 24)))  # It is in months, and the risk falls fastest at first.
        [contract] = rng.choices(list(CONTRACTS), weights=[5, 3, 2])
        charge = round(rng.uniform(20, 110), 2)
        calls = int(rng.expovariate(0.6))
        payment = rng.choice(list(PAYMENTS))
        log_odds = -3.8 + 3.5 * math.exp(-tenure / 10) + 0.025 * charge + 0.35 * calls
        log_odds += CONTRACTS[contract] + PAYMENTS[payment]
        churn = "yes" if rng.random() < 1 / (1 + math.exp(-log_odds)) else "no"
        writer.writerow([f"C{number:04}", tenure, contract, charge, calls, payment, rng.choice(REGIONS), churn])
