"""What one would write without Separatrix, and a route that does nothing at all."""

import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.linear_model import Perceptron

from benchmarks import data

app, model = FastAPI(), Perceptron().fit(*data.gaussian(2000, 30))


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


@app.get("/ready")
async def ready():
    return {}
