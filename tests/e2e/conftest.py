# SPDX-License-Identifier: GPL-3.0-or-later
"""Gives each test a cluster of its own, and shows that cluster's logs if the test fails."""

import os
from pathlib import Path

import pytest

import contract
from cluster import Cluster

LOG_TAIL_LINES = 60


def pytest_configure(config):
    for marker in ("sandbox(*options): options of contrib/sandbox for this test's cluster",
                   "promise: guards one of the product's promises; CI runs it on every Slurm"):
        config.addinivalue_line("markers", marker)


@pytest.fixture
def cluster(request):
    """A fresh cluster. Options come from the sandbox markers of the module, then of the test.

    Given the reference folder, all that was said to and by Google must fit its schemas.
    """
    markers = reversed(list(request.node.iter_markers("sandbox")))
    cluster = Cluster("--record", Cluster.RECORD,
                      *(option for marker in markers for option in marker.args))
    yield cluster
    exchanges = cluster.exchanges()
    cluster.close()
    if folder := os.environ.get("SLURM_CALENDAR_REFERENCE"):
        assert contract.breaches(Path(folder), exchanges, cluster.google_is_newer) == []


@pytest.fixture
def reference():
    """The folder of Google's discovery documents and recorded exchanges."""
    folder = os.environ.get("SLURM_CALENDAR_REFERENCE")
    if not folder:
        pytest.skip("SLURM_CALENDAR_REFERENCE is not set")
    return Path(folder)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    cluster = getattr(item, "funcargs", {}).get("cluster")
    if report.failed and cluster and call.when != "teardown":
        processes = cluster.output("ps", "-eLo", "pid,stat,wchan:20,args")
        report.sections.append(("log of processes", processes))
        for name, text in cluster.logs().items():
            if text:
                tail = text.splitlines()[-LOG_TAIL_LINES:]
                report.sections.append((f"log of {name}", "\n".join(tail)))
