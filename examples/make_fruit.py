"""Writes fruit.csv: invented measurements of three fruits, with a few cells missing."""

import csv
import random
from pathlib import Path

# Mean weight in grams, mean length and width in centimetres, and the skins that occur.
FRUITS = {
    "apple": (165, 7.0, 7.6, ["red", "red", "green", "yellow"]),
    "lemon": (110, 8.4, 5.7, ["yellow", "yellow", "yellow", "green"]),
    "pear": (175, 9.6, 6.7, ["green", "green", "yellow", "red"]),
}

rng = random.Random(0)
with Path(__file__).with_name("fruit.csv").open("w", newline="") as file:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["id", "weight", "length", "width", "skin", "fruit"])
    for number in range(1, 121):
        fruit = rng.choice(list(FRUITS))
        weight, length, width, skins = FRUITS[fruit]
        size = rng.gauss(1, 0.06)
        grams = "" if number % 40 == 7 else round(weight * size**3 * rng.gauss(1, 0.06))
        sides = [round(side * size * rng.gauss(1, 0.06), 1) for side in (length, width)]
        writer.writerow([number, grams, *sides, rng.choice(skins), fruit])
