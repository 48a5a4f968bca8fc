"""A proxy makes every request come from loopback, which must not make its clients admins."""

import socket
from contextlib import contextmanager, suppress

import httpx
import pytest

from tests.support import local
from tests.support.access import bearer, issue
from tests.support.events import collision
from tests.support.processes import eventually, free_port, program, running

NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .;
    fastcgi_temp_path .; scgi_temp_path .; uwsgi_temp_path .;
    server {{
        listen 127.0.0.1:{port};
        location / {{ proxy_pass http://127.0.0.1:{upstream}; {options} }}
    }}
}}
"""
KEEP_ALIVE = 'proxy_http_version 1.1; proxy_set_header Connection "";'


@contextmanager
def nginx(folder, api, options):
    port = free_port()
    config = NGINX.format(port=port, upstream=api.base_url.port, options=options)
    (folder / "nginx.conf").write_text(config)

    def listens():
        assert process.poll() is None
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return True

    with (
        running([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client,
    ):
        eventually(listens)
        yield client


@pytest.mark.parametrize(
    "options", ["", KEEP_ALIVE + "proxy_set_header X-Real-IP $remote_addr;"], ids=["bare", "1.1"]
)
def test_behind_nginx_a_token_is_needed(api, tmp_path, options):
    api.post("/v1/events", json=collision())
    (record,) = api.get("/v1/records").json()["records"]
    with nginx(tmp_path, api, options) as proxy:
        refused = proxy.get("/v1/records")
        assert (refused.status_code, "tiebreak token create" in refused.text) == (403, True)
        assert proxy.delete(f"/v1/records/{record['id']}").status_code == 403
        assert proxy.get("/healthz").status_code == 200

        admin = bearer(issue(api.workspace.store, "owner", "admin"))
        eventually(lambda: proxy.get("/v1/records", headers=admin).is_success)
        assert proxy.get("/v1/records", headers=admin).json()["records"] == [record]


def test_a_public_url_says_that_there_is_a_proxy_where_no_request_does(home, tmp_path):
    with (
        local.service(home, public_url="https://tiebreak.example") as api,
        nginx(tmp_path, api, KEEP_ALIVE) as proxy,
    ):
        assert [client.get("/v1/records").status_code for client in (proxy, api)] == [403, 403]


def test_whatever_a_proxy_or_its_pages_add_gives_it_away(api):
    for name in ("Forwarded", "X-Forwarded-For", "X-Forwarded-Proto", "X-Real-IP", "Via"):
        assert api.get("/v1/jobs", headers={name: "any"}).status_code == 403, name
    from_page = {"Referer": "https://tiebreak.example/"}
    assert api.get("/v1/jobs", headers=from_page).status_code == 403
    from_link = from_page | {"Sec-Fetch-Site": "cross-site"}
    assert api.get("/v1/jobs", headers=from_link).status_code == 200
