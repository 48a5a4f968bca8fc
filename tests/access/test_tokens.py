"""Tokens, scopes, and the rules that hold while there is no token."""

import re

import pytest
from google.rpc import code_pb2
from google.rpc.status_pb2 import Status

from tests.support import local
from tests.support.access import bearer, issue
from tests.support.events import collision
from tests.support.processes import eventually
from tiebreak.access.scopes import Scope
from tiebreak.access.tokens import revoke_tokens

PUBLIC = {"/healthz", "/readyz"}


@pytest.fixture
def tokens(workspace):
    return {scope: issue(workspace.store, f"{scope}er", scope) for scope in Scope}


def test_a_token_is_in_force_as_soon_as_the_command_returns(api, cli, home):
    assert api.get("/v1/experiments").status_code == 200
    created = cli("token", "create", "Zoë", "--scope", "read")
    assert re.fullmatch(r"tb_[0-9a-f]{48}\n", created.out)
    assert "open dashboards will ask to sign in" in created.err
    secret = created.out.strip()
    assert api.get("/v1/experiments").status_code == 401
    assert api.get("/v1/experiments", headers=bearer(secret)).status_code == 200
    listed = cli("token", "list", "--json").json["tokens"]
    assert [(each["name"], each["scope"]) for each in listed] == [("Zoë", "read")]
    assert not any(secret.encode() in path.read_bytes() for path in home.glob("*.sqlite3*"))

    assert "No token is left" in cli("token", "revoke", "Zoë").err
    assert api.get("/v1/experiments", headers=bearer(secret)).status_code == 401
    assert api.get("/v1/experiments").status_code == 401
    assert "first token" not in cli("token", "create", "Zoë", "--scope", "read").err


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("create", "reader", "--scope", "read"), "already has a token"),
        (("create", " ", "--scope", "read"), "1 to 100 printable"),
        (("create", "a\x1b[2J", "--scope", "read"), "1 to 100 printable"),
        (("revoke", "nobody"), "no token is named nobody"),
        (("revoke", "reader", "--scope", "admin"), "no admin token is named reader"),
    ],
)
def test_mistakes_are_named(tokens, cli, args, message):
    run = cli("token", *args)
    assert (run.code, run.out) == (1, "")
    assert message in run.err


def test_every_route_but_the_health_checks_needs_its_scope(tokens, api):
    described = api.get("/openapi.json", headers=bearer(tokens["read"])).json()["paths"]
    routes = [(method, path) for path in described.keys() - PUBLIC for method in described[path]]
    assert {("get", "/metrics"), ("post", "/v1/events"), ("post", "/v1/logs")} <= set(routes)
    for method, path in [*routes, ("get", "/openapi.json")]:
        ingests = method == "post" and path in ("/v1/events", "/v1/logs", "/v1/traces")
        needed = "read" if method == "get" else "ingest" if ingests else "admin"
        if path == "/v1/records":
            needed = "admin"
        if path == "/v1/arrivals":
            needed = "ingest"
        if method == "post" and path.startswith(("/v1/labels", "/v1/review")):
            needed = "review"
        allowed = {needed, "admin"} | ({"review"} if needed == "read" else set())
        url = re.sub(r"\{.*?\}", "x", path)
        assert api.request(method, url).status_code == 401, path
        assert api.request(method, url, headers=bearer("tb_wrong")).status_code == 401, path
        for scope, secret in tokens.items():
            status = api.request(method, url, headers=bearer(secret)).status_code
            assert (status not in (401, 403)) == (scope in allowed), (scope, path)
            assert status != 401
    assert [api.get(path).status_code for path in PUBLIC] == [200, 200]
    assert api.get("/no-such-route").headers["WWW-Authenticate"].startswith("Bearer")


def test_the_tokens_name_is_the_uploader(tokens, api, cli):
    api.post("/v1/events?tester=else", json=collision(), headers=bearer(tokens["ingest"]))
    assert [each["tester"] for each in cli("testers", "--json").json["testers"]] == ["ingester"]


def test_otlp_refusals_are_statuses(tokens, api):
    for headers, code in (
        ({}, code_pb2.UNAUTHENTICATED),
        (bearer(tokens["read"]), code_pb2.PERMISSION_DENIED),
    ):
        response = api.post(
            "/v1/logs", headers=headers | {"Content-Type": "application/x-protobuf"}
        )
        assert Status.FromString(response.content).code == code


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])  # as it believes: it is on loopback
def test_revoking_the_last_token_does_not_open_the_service(home, workspace, host):
    secret = issue(workspace.store, "reader", "read")
    with local.service(home, host=host) as api:
        api.post("/sign-in", data={"token": secret})
        assert api.get("/v1/jobs").status_code == 200
        revoke_tokens(workspace.store, "reader")
        eventually(lambda: api.get("/v1/jobs").status_code == 401)
    with local.service(home, host=host) as api:
        assert api.get("/v1/records").status_code == 401
        assert api.post("/v1/events", json=collision()).status_code == 401
        assert api.get("/healthz", headers={"Host": "tiebreak.example"}).status_code == 200


def test_without_tokens_only_local_names_are_answered(api):
    for host in ("localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:8000"):
        assert api.get("/v1/jobs", headers={"Host": host}).status_code == 200, host
    for host in ("evil.example", "localhost.evil.example", "127.0.0.1.evil.example:80", "[x"):
        assert api.get("/v1/jobs", headers={"Host": host}).status_code == 403, host


def test_without_tokens_other_sites_cannot_post(api):
    for headers in (
        {"Origin": "https://evil.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert api.post("/v1/events", json=collision(), headers=headers).status_code == 403
    own = {"Origin": str(api.base_url).rstrip("/")}
    assert api.post("/v1/events", json=collision(), headers=own).json()["accepted"] == 1
