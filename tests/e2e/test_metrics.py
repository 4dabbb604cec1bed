# SPDX-License-Identifier: GPL-3.0-or-later
"""/metrics, and the alert rules that rest on it."""

import re
import subprocess

import pytest

from booked import open_window
from commands import METRICS_URL, buy, metrics, metrics_page, scalendar
from sandbox import TOP

RULES = TOP / "contrib" / "prometheus" / "slurm-calendar.rules.yml"


def test_the_alerts_fire_when_they_should():
    subprocess.run(["promtool", "test", "rules", "slurm-calendar.test.yml"], cwd=RULES.parent,
                   check=True)
    tests = RULES.with_name("slurm-calendar.test.yml").read_text()
    advice = (TOP / "doc" / "monitoring.md").read_text()
    for alert in re.findall(r"alert: (\w+)", RULES.read_text()):
        assert alert in tests and alert in advice


def test_the_page_is_valid_and_has_all_that_the_alerts_use(cluster):
    text = metrics_page(cluster)
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    for name in re.findall(r"slurm_calendar_\w+", RULES.read_text()):
        assert f"# TYPE {name} " in text
    assert cluster.output("ss", "-Hltn", "sport = 9821").split()[3] == "127.0.0.1:9821"


def test_metrics_follow_a_booking(cluster):
    booking = buy(cluster, nodes=2)
    seen = metrics(cluster)
    assert seen['bookings{state="BOOKED"}'] == 1 and seen['paid_nodes{partition="h4d"}'] == 0
    assert seen['cancellable_money{currency="USD"}'] == 480
    assert seen["api_calls_total"] > 0 and seen["reconcile_age_seconds"] < 300

    cluster.advance_to(booking["cancel_by"], minutes=1)
    assert metrics(cluster)['committed_money{currency="USD"}'] == 480

    open_window(cluster)
    cluster.wait_for(lambda: metrics(cluster)['idle_paid_nodes{partition="h4d"}'] == 2)
    cluster.sbatch("--reservation=cal-lab", "-N1", "--time=60", script="sleep infinity")
    cluster.wait_for(lambda: metrics(cluster)['idle_paid_nodes{partition="h4d"}'] == 1)
    seen = metrics(cluster)
    assert seen['paid_nodes{partition="h4d"}'] == seen['serving_nodes{partition="h4d"}'] == 2


def test_metrics_show_an_outage(cluster):
    scalendar(cluster, "reconcile", user="root")
    cluster.fault("outage")
    cluster.advance("4h")
    cluster.wait_for(lambda: metrics(cluster)["api_errors_total"] > 0)
    assert metrics(cluster)["reconcile_age_seconds"] >= 4 * 3600


@pytest.mark.sandbox("--set", "MetricsAddress=127.0.0.2:9100")
def test_only_the_page_is_served_and_only_where_configured(cluster):
    def status(url, *options):
        return cluster.output("curl", "--silent", "--output", "/dev/null", "--write-out",
                              "%{http_code}", *options, url, check=False)

    assert status("http://127.0.0.2:9100/metrics") == "200"
    assert status("http://127.0.0.2:9100/") == "404"
    assert status("http://127.0.0.2:9100/metrics", "--data", "x") >= "400"
    assert status(METRICS_URL) == "000"
