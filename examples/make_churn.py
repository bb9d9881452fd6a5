"""Writes churn.csv and churn_next.csv: invented customers of a telephone company, and whether each one left."""

import csv
import math
import random
from pathlib import Path

# These are what each contract and each way of paying adds to the log odds of leaving.
CONTRACTS = {"monthly": 0.0, "one year": -1.5, "two years": -2.8}
PAYMENTS = {"card": 0.0, "direct debit": -0.3, "invoice": 0.5}
REGIONS = ["north", "south", "east", "west"]
COLUMNS = ["id", "tenure", "contract", "monthly_charge", "support_calls", "payment", "region", "churn"]

rng = random.Random(0)


def customer(number: int, price_rise: float, rival: float) -> list[object]:
    """Invent a customer. The `rival` adds to the log odds in the west. Otherwise the region has no effect."""
    tenure = min(72, 1 + int(rng.expovariate(1 / 24)))  # It is in months, and the risk falls fastest at first.
    [contract] = rng.choices(list(CONTRACTS), weights=[5, 3, 2])
    charge = round(rng.uniform(20, 110) + price_rise, 2)
    calls = int(rng.expovariate(0.6))
    payment = rng.choice(list(PAYMENTS))
    luck = rng.random()
    region = rng.choice(REGIONS)
    log_odds = -3.8 + 3.5 * math.exp(-tenure / 10) + 0.025 * charge + 0.35 * calls
    log_odds += CONTRACTS[contract] + PAYMENTS[payment] + rival * (region == "west")
    churn = "yes" if luck < 1 / (1 + math.exp(-log_odds)) else "no"
    return [f"C{number:04}", tenure, contract, charge, calls, payment, region, churn]


def write(name: str, numbers: range, price_rise: float = 0, rival: float = 0) -> None:
    with Path(__file__).with_name(name).open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([COLUMNS, *(customer(number, price_rise, rival) for number in numbers)])


write("churn.csv", range(1, 801))
write("churn_next.csv", range(801, 1601), price_rise=25, rival=3)
