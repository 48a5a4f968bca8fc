"""Browsers: the cookie, cross-site forms and the security headers."""

import pytest

from tests.support import local
from tests.support.access import bearer, issue
from tests.support.events import collision
from tests.support.processes import eventually
from tiebreak.access.tokens import revoke_tokens

BROWSER = {"Accept": "text/html,*/*"}


@pytest.fixture
def tokens(workspace):
    return {scope: issue(workspace.store, scope, scope) for scope in ("ingest", "read", "admin")}


def sign_in(api, secret, next_url="/", **options):
    return api.post("/sign-in", data={"token": secret, "next": next_url}, **options)


def test_a_browser_is_asked_to_sign_in_and_led_back(tokens, api):
    asked = api.get("/v1/experiments?since=2026-05-11", headers=BROWSER)
    assert asked.status_code == 401
    assert 'name="token"' in asked.text
    assert 'value="/v1/experiments?since=2026-05-11"' in asked.text

    done = sign_in(api, f" {tokens['read']}\n", "/v1/experiments?since=2026-05-11")
    assert (done.status_code, done.headers["Location"]) == (303, "/v1/experiments?since=2026-05-11")
    cookie = done.headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie
    assert tokens["read"] not in cookie
    assert api.get("/v1/experiments").status_code == 200
    assert api.post("/v1/events", json=collision()).status_code == 403
    assert api.get("/v1/jobs", headers=bearer(api.cookies["tiebreak"])).status_code == 401

    assert api.post("/sign-out").status_code == 303
    assert api.get("/v1/experiments").status_code == 401


def test_the_cookie_works_on_another_node_and_dies_with_its_token(tokens, api, home, workspace):
    sign_in(api, tokens["admin"])
    with local.service(home) as other:
        other.cookies = api.cookies
        assert other.get("/v1/jobs").status_code == 200
        revoke_tokens(workspace.store, "admin")
        issue(workspace.store, "admin", "admin")
        eventually(lambda: other.get("/v1/jobs").status_code == 401)


def test_signing_out_ends_that_sign_in_and_its_copies_and_no_other(tokens, api, monkeypatch):
    def signed_in():
        sign_in(api, tokens["read"])
        return api.cookies["tiebreak"]

    def works(cookie):
        return api.get("/v1/jobs", headers={"Cookie": f"tiebreak={cookie}"}).status_code == 200

    monkeypatch.setattr("tiebreak.access.cookies._SIGN_OUTS_KEPT", 2)
    elsewhere, copied = signed_in(), signed_in()
    api.post("/sign-out")
    proof, began, seal = copied.split(".")
    assert works(elsewhere)
    assert not any(map(works, (copied, proof, f"{proof}.{int(began) + 1}.{seal}")))
    for _ in range(2):  # more sign-outs than are kept
        signed_in()
        api.post("/sign-out")
    assert (works(copied), works(signed_in())) == (False, True)


def test_a_sign_in_expires_and_a_damaged_cookie_is_none(tokens, api, monkeypatch):
    sign_in(api, tokens["read"])
    proof = api.cookies["tiebreak"].split(".")[0]
    for damaged in (f"{proof}.", f"{proof}.1.é", f"{proof}.x.y.z"):
        cookie = {"Cookie": f"tiebreak={damaged}".encode()}
        assert api.get("/v1/jobs", headers=cookie).status_code == 401
    monkeypatch.setattr("tiebreak.access.cookies.COOKIE_SECONDS", 0)
    assert api.get("/v1/jobs").status_code == 401


def test_an_ingest_token_does_not_sign_in(tokens, api):
    answers = [sign_in(api, secret) for secret in ("", "tb_wrong", "é", tokens["ingest"])]
    assert [each.status_code for each in answers] == [401, 401, 401, 403]
    assert not api.cookies
    assert sign_in(api, "x" * 2**21).status_code == 413


def test_signing_in_leads_to_no_other_site(tokens, api):
    for url in ("https://evil.example", "//evil.example", "/\\evil.example", "/\t/evil.example"):
        assert sign_in(api, tokens["read"], url).headers["Location"] == "/"


def test_another_site_cannot_use_the_cookie(tokens, home):
    foreign = {"Origin": "https://evil.example"}
    with local.service(home, public_url="https://tiebreak.example/") as api:
        assert sign_in(api, tokens["admin"], headers=foreign).status_code == 403
        sign_in(api, tokens["admin"])
        assert api.post("/v1/events", json=collision(), headers=foreign).status_code == 403
        assert api.post("/sign-out", headers=foreign).status_code == 403
        with_token = foreign | bearer(tokens["ingest"])
        assert api.post("/v1/events", json=collision(), headers=with_token).status_code == 200
        proxied = sign_in(api, tokens["admin"], headers={"Origin": "https://tiebreak.example"})
        assert "Secure" in proxied.headers["Set-Cookie"]


def test_answers_carry_the_security_headers(tokens, api):
    for response in (api.get("/healthz"), api.get("/", headers=BROWSER)):
        policy = response.headers["Content-Security-Policy"].split("; ")
        assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy)
        assert response.headers["X-Content-Type-Options"] == "nosniff"
        assert response.headers["Cache-Control"] == "no-store"
