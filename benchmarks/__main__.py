import importlib
import sys
from pathlib import Path

NAMES = ["training", "serving", "trace", "files", "solvers", "accuracy", "later", "feedback", "steadiness"]
ON_REQUEST = ["versions", "faults", "unpacking", "deadlines", "overload", "scaling"]

# An argument with a slash names a folder of tables for `accuracy`.
folders = [Path(argument) for argument in sys.argv[1:] if "/" in argument]
for name in [argument for argument in sys.argv[1:] if "/" not in argument] or NAMES:
    if name not in NAMES + ON_REQUEST:
        sys.exit(f"There is no benchmark {name}. Choose from {', '.join(NAMES + ON_REQUEST)}.")
    importlib.import_module(f"benchmarks.{name}").run(*(folders if name == "accuracy" else []))
