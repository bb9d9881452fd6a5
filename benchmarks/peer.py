"""What one would write without Separatrix, and a route that does nothing at all."""

import numpy as np
import pandas as pd
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks import data


def pipeline_to(classifier):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = ColumnTransformer(
        [
            ("numbers", numbers, make_column_selector(dtype_include="number")),
            ("categories", OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
        ]
    )
    return make_pipeline(columns, classifier)


app = FastAPI()
model = Perceptron().fit(*data.gaussian(2000, 30))
pipeline = pipeline_to(LogisticRegression()).fit(*data.mixed(2000))


class Rows(BaseModel):
    x: list[list[float]]


class Labels(BaseModel):
    labels: list[int]


@app.post("/empty")
async def empty():
    return {}


@app.post("/predict")
async def predict(rows: Rows) -> Labels:
    return Labels(labels=model.predict(np.array(rows.x)).tolist())


class Records(BaseModel):
    x: list[dict]


class Probabilities(BaseModel):
    probabilities: list[float]


@app.post("/records")
async def predict_records(records: Records) -> Probabilities:
    return Probabilities(probabilities=pipeline.predict_proba(pd.DataFrame(records.x))[:, 1].tolist())


@app.get("/ready")
async def ready():
    return {}
