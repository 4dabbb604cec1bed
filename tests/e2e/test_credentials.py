# SPDX-License-Identifier: GPL-3.0-or-later
"""Each way to get a token, against an emulator that checks signatures and expires tokens."""

import json

import pytest

import stages
from sandbox import ROOT

KEY_FILE = f"{ROOT}/scratch/key.json"
ACCOUNT = "key?email=calendar@demo-project.iam.gserviceaccount.com"
USER = "refresh-token"
EMULATOR = "http://127.0.0.1:8080"


def fetch(cluster, url, *options):
    return json.loads(cluster.output("curl", "--silent", "--fail", "--retry", 20,
                                     "--retry-connrefused", *options, url))


def save(cluster, key, encoding="utf-8", newline="\n"):
    file = cluster.path(KEY_FILE)
    file.write_text(json.dumps(key, indent=2), encoding, newline=newline)
    cluster.run("chown", "slurm", KEY_FILE)
    file.chmod(0o600)
    return key


def configure(cluster, env=None, **settings):
    file = cluster.path(cluster.CALENDAR_CONF)
    kept = [line for line in file.read_text().split("\n") if line.split("=")[0] not in settings]
    file.write_text("\n".join([*(f"{name}={value}" for name, value in settings.items()), *kept]))
    cluster.run("sim", "restart", "slurmcald", env=env)


def grants(cluster, method):
    """The tokens given so far: by the metadata server for GET, and by exchange for POST."""
    return [exchange["response"]["access_token"]
            for exchange in stages.calls(cluster, method, "/token") if exchange["status"] == 200]


def doctor(cluster):
    result = cluster.run("scalendar", "doctor", check=False)
    return result.stdout + result.stderr


def assert_nothing_leaks(cluster, key=None):
    key = key or {}
    secrets = [*grants(cluster, "GET"), *grants(cluster, "POST"),
               *key.get("private_key", "").splitlines()[1:-2],
               *(key[name] for name in ("refresh_token", "client_secret") if name in key)]
    files = cluster.path(f"{ROOT}/state/slurmcald").iterdir()
    said = "".join([doctor(cluster), *cluster.logs().values(),
                    *(file.read_text(errors="replace") for file in files if file.is_file())])
    assert secrets
    assert [secret for secret in secrets if secret in said] == []


def test_the_metadata_servers_tokens_are_renewed_before_they_expire(cluster):
    stages.live_through(cluster, stages.book(cluster))
    assert len(grants(cluster, "GET")) >= 3
    assert_nothing_leaks(cluster)


def test_a_token_that_is_revoked_is_replaced_at_once(cluster):
    cluster.run("scalendar", "doctor")
    cluster.fault("expire-tokens")
    cluster.run("scalendar", "doctor")
    assert 401 in [exchange["status"] for exchange in cluster.exchanges()]
    assert len(grants(cluster, "GET")) == 2
    assert_nothing_leaks(cluster)


def test_a_purchase_waits_for_a_token(cluster):
    cluster.fault("token-outage")
    cluster.fault("expire-tokens")
    cluster.sbatch(*stages.order(cluster))
    assert "no access token" in doctor(cluster)
    assert cluster.purchases() == []
    cluster.fault("clear")
    cluster.wait_for(lambda: cluster.advance("1m") or cluster.purchases())


@pytest.mark.parametrize("kind, encoding, newline", [
    (ACCOUNT, "utf-8", "\n"), (ACCOUNT, "utf-16", "\r\n"), (USER, "utf-8-sig", "\r\n")])
def test_a_credentials_file_is_exchanged_for_tokens(cluster, kind, encoding, newline):
    key = save(cluster, fetch(cluster, f"{EMULATOR}/sim/{kind}"), encoding, newline)
    configure(cluster, CredentialsFile=KEY_FILE)
    from_metadata = grants(cluster, "GET")
    stages.run(cluster, stages.book(cluster))
    assert len(grants(cluster, "POST")) >= 2
    assert grants(cluster, "GET") == from_metadata
    assert_nothing_leaks(cluster, key)


def test_the_environment_can_name_the_file(cluster):
    save(cluster, fetch(cluster, f"{EMULATOR}/sim/{ACCOUNT}"))
    configure(cluster, env={"GOOGLE_APPLICATION_CREDENTIALS": KEY_FILE})
    stages.book(cluster)
    assert grants(cluster, "POST")


def test_a_key_that_google_does_not_know_is_reported_and_can_be_replaced(cluster):
    good = fetch(cluster, f"{EMULATOR}/sim/{ACCOUNT}")
    forged = good | {"private_key": cluster.output("openssl", "genrsa", 2048)}
    save(cluster, forged)
    configure(cluster, CredentialsFile=KEY_FILE)
    assert "invalid_grant" in doctor(cluster)
    assert_nothing_leaks(cluster, forged)

    save(cluster, good)
    cluster.run("scalendar", "doctor")


def test_a_broken_file_is_reported_with_its_line(cluster):
    key = save(cluster, fetch(cluster, f"{EMULATOR}/sim/{ACCOUNT}"))
    configure(cluster, CredentialsFile=KEY_FILE)
    save(cluster, {"type": "service_account", "client_email": key["client_email"],
                   "private_key": key["private_key"][:900]})
    assert f'{KEY_FILE}:4: "private_key"' in doctor(cluster)
    assert_nothing_leaks(cluster, key)


@pytest.mark.sandbox("--set", "TokenCommand=printenv SIM_TOKEN")
def test_a_command_can_give_the_token(cluster):
    stages.book(cluster)
    assert grants(cluster, "GET") == grants(cluster, "POST") == []
    assert cluster.env["SIM_TOKEN"] not in cluster.log("slurmcald") + doctor(cluster)


def test_another_universe_takes_self_signed_tokens_and_a_prefixed_project(cluster):
    origin = "http://127.0.0.1:8081"
    cluster.start("gce-emulator", "--port", 8081, "--project", "s3ns:demo", "--token", "admin")
    key = save(cluster, fetch(cluster, f"{origin}/sim/key?email=calendar@demo.s3ns.example"))
    template = cluster.google("GET", "global/instanceTemplates/a3ultra")
    fetch(cluster, f"{origin}/compute/v1/projects/s3ns%3Ademo/global/instanceTemplates",
          "--oauth2-bearer", "admin", "--json", json.dumps(template))
    configure(cluster, CredentialsFile=KEY_FILE, UniverseDomain="s3nsapis.fr", Project="s3ns:demo",
              Endpoint=f"{origin}/compute/v1")
    cluster.sim("restart", "slurmctld")

    stages.book(cluster)
    stages.start(cluster)
    vms = cluster.wait_for(lambda: fetch(cluster, f"{origin}/sim/ledger")["instances"])
    assert all(vm["reservation"].startswith("slurm-calendar-") for vm in vms)
    assert cluster.purchases() == []
    assert_nothing_leaks(cluster, key)


@pytest.mark.sandbox("--tls")
def test_the_life_cycle_runs_over_tls(cluster):
    assert "Endpoint=https://" in cluster.path(cluster.CALENDAR_CONF).read_text()
    stages.live_through(cluster, stages.book(cluster))


@pytest.mark.sandbox("--tls")
@pytest.mark.parametrize("setting", [{"CAFile": f"{ROOT}/scratch/other.crt"},
                                     {"Endpoint": "https://localhost:8443/compute/v1"}],
                         ids=["another authority", "another name"])
def test_a_bad_certificate_is_refused(cluster, setting):
    cluster.run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=other",
                "-keyout", "other.key", "-out", "other.crt")
    configure(cluster, **setting)
    calls = cluster.ledger()["calls"]
    assert "certificate" in doctor(cluster)
    assert cluster.ledger()["calls"] == calls
