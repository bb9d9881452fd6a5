"""The budget of memory."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from separatrix.common.errors import Busy, Cancelled, TooLarge
from separatrix.common.memory import reserve, stage
from separatrix.limits import MB
from separatrix.runtime.admission import MemoryBudget, Reservation, machine_memory
from separatrix.runtime.cache import Cache
from tests.servers import until


def holding(budget, megabytes):
    reservation = Reservation(budget)
    reservation.is_running = True
    reservation.grow("Holding", megabytes * MB)
    return reservation


def test_purposes_add_up_and_the_largest_of_each_counts():
    budget = MemoryBudget(1000 * MB, 0)
    with budget.reservation() as reservation:
        reservation.run(lambda: [reserve(*each) for each in [("a", 100), ("b", 20), ("a", 300), ("a", 200)]])
        assert budget.reserved == 320
    assert budget.reserved == 0


def test_a_stage_that_has_ended_lends_its_bytes_to_the_next():
    def work():
        reserve("table", 100)
        with stage():
            reserve("reading", 800)
        reserve("fit", 700)
        assert budget.reserved == 900
        reserve("fit", 850)

    budget = MemoryBudget(1_000, 0)
    with budget.reservation() as reservation:
        reservation.run(work)
        assert budget.reserved == 950


def test_what_could_never_fit_is_too_large_and_what_does_not_fit_now_is_busy():
    budget = MemoryBudget(1000 * MB, 0)
    holding(budget, 1000)
    with pytest.raises(TooLarge, match="MAX_MEMORY_BYTES"):
        holding(budget, 1001)
    with pytest.raises(Busy):
        holding(budget, 100)
    assert holding(budget, 1).nbytes == MB  # Small work goes on.


@pytest.mark.parametrize("leaves", [False, True])
def test_work_waits_until_memory_is_free_or_its_client_leaves(leaves):
    budget = MemoryBudget(1000 * MB, 60)
    first, second = holding(budget, 600), holding(budget, 1)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(second.grow, "More", 600 * MB)
        until(lambda: second.is_blocked)
        if leaves:
            second.is_cancelled = True
        else:
            budget.release(first)
        assert isinstance(waiting.exception(), Cancelled if leaves else type(None))


def test_of_two_that_wait_for_each_other_the_smaller_gives_up():
    budget = MemoryBudget(1000 * MB, 600)
    holders = [holding(budget, 500), holding(budget, 400)]
    with ThreadPoolExecutor() as pool:
        outcomes = [pool.submit(holder.grow, "More", 300 * MB) for holder in holders]
    assert [type(outcome.exception()) for outcome in outcomes] == [type(None), Busy]


def test_bodies_leave_room_for_work_and_one_that_stalls_holds_only_what_it_sent():
    budget = MemoryBudget(1000 * MB, 0)
    asyncio.run(Reservation(budget).grow_async("Stalling", MB, still_to_come=900 * MB))
    asyncio.run(Reservation(budget).grow_async("Arriving", 200 * MB))
    with pytest.raises(Busy):
        asyncio.run(Reservation(budget).grow_async("Arriving", MB, still_to_come=100 * MB))
    assert holding(budget, 700).nbytes == 700 * MB


def test_caches_give_way_in_order_and_no_further_than_needed():
    data, models = Cache(1000 * MB), Cache(1000 * MB)
    for key in range(3):
        data.put((key,), SimpleNamespace(nbytes=100 * MB))
        models.put((key,), SimpleNamespace(nbytes=100 * MB))
    holding(MemoryBudget(1000 * MB, 0, [data, models]), 750)
    assert (data.nbytes, models.nbytes, models.peek((0,))) == (0, 200 * MB, None)


def test_a_container_lowers_the_memory_of_the_machine(tmp_path):
    (limit := tmp_path / "memory.max").write_text("max\n")
    assert machine_memory([limit]) == machine_memory([]) > 100 * MB
    limit.write_text("12345678\n")
    assert machine_memory([limit]) == 12345678
