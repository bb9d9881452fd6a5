import importlib
import sys
from pathlib import Path

NAMES = ["training", "serving", "trace", "files", "features", "solvers", "accuracy", "later", "feedback", "steadiness"]
ON_REQUEST = ["versions", "faults", "unpacking", "deadlines", "overload", "memory", "scaling"]
TAKE_WORDS = ["files", "features", "memory"]

# A benchmark's name may be followed by words that pick its rows, or for `accuracy` by folders of tables.
chosen = {}
for argument in sys.argv[1:] or NAMES:
    last = next(reversed(chosen), None)
    if "/" in argument:
        chosen.setdefault("accuracy", []).append(Path(argument))
    elif argument in NAMES + ON_REQUEST:
        chosen.setdefault(argument, [])
    elif last in TAKE_WORDS:
        chosen[last].append(argument)
    else:
        sys.exit(f"There is no benchmark {argument}. Choose from {', '.join(NAMES + ON_REQUEST)}.")
for name, arguments in chosen.items():
    importlib.import_module(f"benchmarks.{name}").run(*arguments)
