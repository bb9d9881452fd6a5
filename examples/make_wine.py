"""Writes wine.csv: real chemical analyses of 178 Italian wines from three cultivars.

This is the Wine data of the UCI Machine Learning Repository, by M. Forina and others, as scikit-learn ships it.
The cultivars are numbered from 1.
"""

from pathlib import Path

from sklearn.datasets import load_wine

measurements, cultivars = load_wine(return_X_y=True, as_frame=True)
table = measurements.assign(cultivar=cultivars + 1)
table.to_csv(Path(__file__).with_name("wine.csv"), index=False, float_format="%.10g", lineterminator="\n")
