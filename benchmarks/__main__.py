import importlib
import sys

NAMES = ["engine", "trace", "files", "solvers", "accuracy"]

for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"There is no benchmark {name}. Choose from {', '.join(NAMES)}.")
    importlib.import_module(f"benchmarks.{name}").run()
