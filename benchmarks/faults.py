"""The faults that need gigabytes or minutes to show. `make bench ARGS=faults` runs them, and fails on any."""

from benchmarks import deadlines, overload, unpacking, versions
from benchmarks.measure import fresh_server
from tests.clients.test_contract import fuzz
from tests.crashes import survive


def run():
    unpacking.run()
    deadlines.run()
    overload.run()
    versions.run()
    with fresh_server(max_fit_seconds=2) as server:
        result = fuzz(server, examples=150, seed=2)
        print(result.stdout[-3000:], flush=True)
        result.check_returncode()
    with fresh_server(job_lease_seconds=1) as server:
        print(f"After 100 rounds of kill -9, all {survive(server, 100):,} acknowledged writes were there, whole.")
