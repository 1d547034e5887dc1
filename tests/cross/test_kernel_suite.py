"""The kernel suite passes on every emulated CPU."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cross.machines import on_every_machine


@pytest.fixture(scope="module")
def runs(request):
    """Emulation is slow, so the selected machines all start at once, a core to each."""
    machines = [
        item.callspec.params["machine"]
        for item in request.session.items
        if item.module is request.module
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        yield {machine: pool.submit(machine.call, "kernel_tests") for machine in machines}


@on_every_machine
def test_kernel_suite(machine, runs):
    assert "Status: SUCCESS" in runs[machine].result()
