"""What a forked process starts with. polars is left out, because its threads do not survive a fork."""

import alembic.command  # noqa: F401
import distributed  # noqa: F401
import psycopg  # noqa: F401
import scipy.optimize  # noqa: F401
import uvicorn  # noqa: F401

import separatrix.app
import separatrix.cli
import separatrix.workflows.plots  # noqa: F401
from separatrix.model.warming import warm_prediction, warm_training

warm_prediction()
warm_training()
