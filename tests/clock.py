"""A table of timed events, whose labels follow the hour, the weekday and the time of year."""

import numpy as np
import pandas as pd


def events(rows):
    """Three years in order of `when`. At weekends the daily cycle is turned round, so hour and weekday are a pair."""
    random = np.random.default_rng(0)
    when = pd.Timestamp("2021-01-01") + pd.to_timedelta(np.sort(random.integers(3 * 365 * 1440, size=rows)), "min")
    size = random.normal(size=rows).round(2)
    is_weekend = when.day_of_week >= 5
    daily = np.sin(2 * np.pi * (when.hour + when.minute / 60) / 24) * np.where(is_weekend, -1.5, 2)
    score = size + daily + 1.5 * is_weekend + np.cos(2 * np.pi * when.day_of_year / 365) + random.logistic(size=rows)
    return pd.DataFrame({"when": when, "size": size, "y": np.where(score > 0.5, "yes", "no")})


PAIRED = {"terms": "pairs", "pairs": [["when (hour)", "when (weekday)"]]}
TERMS = {"size", "when", "when (hour)", "when (weekday)", "when (time of year)", "when (hour) × when (weekday)"}
