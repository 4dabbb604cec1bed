# SPDX-License-Identifier: GPL-3.0-or-later
"""Notices, by Slurm's MailProg and to NoticeProgram."""

import json

import pytest

from booked import approve, open_window, write_program
from commands import buy, order, scalendar

pytestmark = pytest.mark.sandbox("--set", "NoticeProgram=/run/sandbox/scratch/hook")

RECORD = "cat >>/run/sandbox/scratch/notices"


def lines_of(cluster, name):
    file = cluster.path(name)
    return file.read_text().split("\n")[:-1] if file.exists() else []


def notices(cluster):
    return [json.loads(line) for line in lines_of(cluster, "notices")]


def await_notice(cluster, kind, name="lab"):
    return cluster.wait_for(
        lambda: [notice for notice in notices(cluster)
                 if (notice["kind"], notice["booking"]["name"]) == (kind, name)],
        what=f"the notice {kind} of {name}")[0]


@pytest.mark.sandbox("--set", "ApprovalThreshold=100", "--slurm", "MailDomain=example.org")
def test_each_turn_of_a_booking_is_told_once(cluster):
    write_program(cluster, "hook", RECORD)
    scalendar(cluster, *order(cluster, nodes=2))
    asked = await_notice(cluster, "approval-needed")
    assert (asked["cluster"], asked["recipients"]) == ("sandbox", ["user1", "approver"])
    scalendar(cluster, "approve", "lab", user="approver")
    booking = approve(cluster)
    assert await_notice(cluster, "booked")["booking"]["cost"] == 480

    cluster.advance_to(booking["cancel_by"], minutes=-30)
    await_notice(cluster, "deadline-near")
    cluster.fault("late-provisioning", "2h")
    cluster.advance_to(booking["start"], hours=1)
    await_notice(cluster, "late")
    cluster.advance_to(booking["start"], hours=2, seconds=1)
    await_notice(cluster, "started")
    cluster.advance("3h")
    await_notice(cluster, "idle")
    cluster.advance_to(booking["end"], minutes=-30)
    await_notice(cluster, "ending")
    cluster.advance_to(booking["end"], minutes=1)
    await_notice(cluster, "ended")

    kinds = [notice["kind"] for notice in notices(cluster) if notice["kind"] != "idle"]
    assert kinds == ["approval-needed", "booked", "deadline-near", "late", "started", "ending",
                     "ended"]
    wanted = [(f"{name}@example.org", notice["subject"])
              for notice in notices(cluster) for name in notice["recipients"]]
    cluster.wait_for(lambda: [(mail["to"], mail["subject"]) for mail in cluster.mail()],
                     lambda sent: sent == wanted)
    assert "scalendar approve lab" in cluster.mail()[1]["body"]


def test_lost_capacity_and_refusals_are_told(cluster):
    write_program(cluster, "hook", RECORD)
    buy(cluster, nodes=2)
    cluster.fault("no-capacity")
    scalendar(cluster, *order(cluster, "none"), status=1)
    assert "capacity" in await_notice(cluster, "refused", "none")["text"]

    cluster.fault("assured", 1)
    open_window(cluster)
    cluster.advance("1h")
    assert "root" in await_notice(cluster, "degraded")["recipients"]


def test_a_failing_program_is_tried_again_but_not_in_a_loop(cluster):
    write_program(cluster, "hook", f"""
        cd /run/sandbox/scratch
        notice=$(cat)
        if [[ ! -e mended && $notice = *'"name":"lab"'* ]]; then echo >>failures; exit 1; fi
        {RECORD} <<<"$notice" """)
    buy(cluster)
    cluster.wait_for(lambda: lines_of(cluster, "failures"))
    buy(cluster, "other")
    await_notice(cluster, "booked", "other")
    assert len(lines_of(cluster, "failures")) == 2
    assert cluster.log("slurmcald").count("will be tried again") == 1

    cluster.sim("stop", "slurmcald")
    cluster.path("mended").touch()
    cluster.sim("start", "slurmcald")
    await_notice(cluster, "booked")
    scalendar(cluster, "cancel", "lab")
    await_notice(cluster, "cancelled")
    # A notice that had just gone out when the daemon was killed may be repeated.
    assert len({(it["kind"], it["booking"]["name"]) for it in notices(cluster)}) == 3
    cluster.wait_for(cluster.mail, lambda mail: len({it["subject"] for it in mail}) == 3)


def test_a_hung_program_is_killed_and_delays_nothing_else(cluster):
    write_program(cluster, "hook", "sleep infinity & echo $! >/run/sandbox/scratch/child; wait")
    buy(cluster)
    [child] = cluster.wait_for(lambda: lines_of(cluster, "child"))
    cluster.wait_for(cluster.mail)
    assert cluster.path(f"/proc/{child}").exists()

    write_program(cluster, "next", RECORD)
    cluster.path("next").rename(cluster.path("hook"))
    cluster.wait_for(lambda: "was killed" in cluster.log("slurmcald"))
    cluster.wait_for(lambda: not cluster.path(f"/proc/{child}").exists())
    cluster.advance("2m")
    await_notice(cluster, "booked")
