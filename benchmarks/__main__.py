import importlib
import sys

NAMES = ["training", "serving", "trace", "files", "solvers", "accuracy", "feedback", "steadiness"]
ON_REQUEST = ["versions", "faults", "unpacking", "deadlines", "overload", "scaling"]

for name in sys.argv[1:] or NAMES:
    if name not in NAMES + ON_REQUEST:
        sys.exit(f"There is no benchmark {name}. Choose from {', '.join(NAMES + ON_REQUEST)}.")
    importlib.import_module(f"benchmarks.{name}").run()
