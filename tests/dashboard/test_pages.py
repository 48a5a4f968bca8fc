import pytest

from formats.times import DAY_MS
from tests.dashboard.reading import DETAILS, LISTS, Document, crawl, paths, read, read_csv
from tests.support import local
from tests.support.access import bearer, issue
from tests.support.events import LOCAL, PLAYER, T0, collision, logged, request
from tests.support.routes import outcome, route
from tests.traces import wire

HOSTILE = "../a/?x=1&y#<script>alert(1)</script><img src=x onerror=f()>\"'{{7*7}}"


def ten_requests(api):
    """Over two days. Four collide, and in one of those score-rank diverges."""
    records = []
    for n in range(10):
        at = n // 5 * DAY_MS + n * 1000
        records.append(request(at, f"r{n}"))
        if n in (0, 1, 2, 5):
            fields = {"chosen": LOCAL if n == 5 else PLAYER, "elapsedMs": n + 1}
            records.append(
                logged(collision(at + 5, f"r{n}", "E2.1", strategy="score-rank", **fields))
            )
    local.load(api.workspace, records)


def test_the_overview_has_each_verdict_with_its_reason_and_aborts_first(demo):
    verdicts = demo.get("/v1/verdicts").json()["verdicts"]
    text = read(demo, "/").text
    assert all(each["reason"] in text for each in verdicts if each["verdict"] != "no-data")
    assert text.index("Abort E2.5") < text.index("Promote E1.2") < text.index("Hold E2.1")


def test_no_traffic_is_asked_for_where_it_would_be_wasted(demo):
    asking = [
        id_
        for id_ in ("E1.4", "E2.2", "E2.4")  # blocked, unable to diverge, and only waiting
        if "Send it some traffic" in read(demo, "/experiment", id=id_).text
    ]
    assert asking == ["E2.4"]


def test_a_reports_tab_of_warnings_hides_none(demo):
    week = demo.get("/v1/reports").json()["reports"][0]["week"]
    page = read(demo, "/report", week=week, tab="warnings")
    assert "sent no ratings" in page.text
    assert not any(tag == "details" for tag, _ in page.elements)


def test_a_few_good_ratings_are_not_shown_as_no_misroutes(api):
    def shown(ratings):
        numbers = range(ratings)
        ends = [outcome(request_id=n, rating="up") for n in numbers]
        local.load(api.workspace, [*(route(request_id=n) for n in numbers), *ends])
        return "Misroutes" in read(api, "/experiment?id=new&by=tester").text

    assert [shown(9), shown(10)] == [False, True]


def test_the_menu_has_only_what_there_is_data_for(api):
    def menu():
        return {text for text, _ in read(api, "/docs").links} & optional

    optional = {"Compare", "Review", "Requests", "Collisions", "Replay runs", "Traces"}
    assert menu() == set()
    local.load(api.workspace, [route(candidates=None)])
    assert menu() == {"Compare", "Review", "Requests"}
    assert "ollision" not in read(api, "/experiment?id=new").text
    local.load(api.workspace, [route(request_id=2), wire.otlp(wire.agent(1))])
    assert menu() == optional - {"Replay runs"}


def test_a_rate_opens_its_hits_in_its_own_unit(api):
    ten_requests(api)
    local.load(api.workspace, [logged(collision(6, "r0", "E2.1", strategy="user-clarify"))])
    for page in (read(api, "/?tab=figures"), read(api, "/experiment?id=e2.1&tab=figures&by=point")):
        collided = read(api, page.link("40.0%"))
        assert "4 requests" in collided.text
        assert "id=r5" in collided.link("pause")
        assert "1 event " in read(api, page.link("25.0%")).text


def test_the_time_range_narrows_figures_and_travels_with_links(api):
    ten_requests(api)
    overview = read(api, "/", tab="figures", since="2026-05-12")
    assert "1 request " in read(api, overview.link("20.0%")).text
    assert overview.link("Compare") == "/compare?since=2026-05-12"
    days = read_csv(api, "/experiment", id="E2.1", tab="figures", csv="days", until="2026-05-12")
    assert [(day["group"], day["collisionRate.value"]) for day in days] == [("2026-05-11", "0.6")]


def test_latency_buckets_include_their_lower_edge(api):
    ten_requests(api)  # 1, 2, 3 and 6 ms
    buckets = read_csv(api, "/experiment", id="E2.1", tab="figures", by="delay", csv="latency")
    assert [tuple(map(float, each.values())) for each in buckets] == [
        (1, 2, 1),
        (2, 5, 2),
        (5, 10, 1),
    ]


def test_lists_are_paged_and_download_whole(api):
    local.load(
        api.workspace, [collision(n, f"r{n}", f"t{n:02}", request="=1+1") for n in range(60)]
    )
    first = read(api, "/")
    assert ("t24" in first.text, "t25" in first.text) == (True, False)
    assert read(api, first.link("Next")).link("t25") == "/experiment?id=t25"
    assert read(api, "/?experiments-page=9").link("Previous") == "/?experiments-page=3#experiments"
    assert len(read_csv(api, "/", csv="experiments")) == 60
    older = read(api, read(api, "/events").link("Older"))
    assert sum(text == "=1+1" for text, _ in older.links) == 25
    rows = read_csv(api, "/events", csv="events", since=T0 + 5, diverged="")
    assert [row["request"] for row in rows] == ["'=1+1"] * 55


def test_a_link_to_an_utterance_opens_its_page_of_the_run(api):
    a, b = (
        wire.side({"actionName": "play"}, wire.grammar()),
        wire.side(None, wire.grammar(hash_="2")),
    )
    local.load(api.workspace, [wire.replay(a, b, f"u{n}") for n in range(30)])
    page = read(api, "/run", id="run-1", utterance="u27")
    (chosen,) = [
        own for tag, own in page.elements if tag == "a" and own.get("aria-current") == "true"
    ]
    assert "utterance=u27" in chosen["href"]
    assert "26\N{EN DASH}30 of 30" in page.text


def test_a_trace_shows_the_spans_that_arrive_later(api):
    local.load(api.workspace, [wire.otlp(wire.agent(1))])
    address = read(api, "/traces").link("clerk")
    assert "refund" not in read(api, address).text
    local.load(api.workspace, [wire.otlp(wire.tool(2, 1, name="refund"))])
    assert "refund" in read(api, address).text


def test_users_text_stays_text_and_any_id_can_be_opened(api):
    action = {"schemaName": HOSTILE, "actionName": HOSTILE}
    fields = {"request": HOSTILE, "note": HOSTILE, "candidates": [PLAYER, action], "chosen": action}
    sides = wire.side(action, wire.grammar(HOSTILE, file=HOSTILE)), wire.side(None, wire.grammar())
    records = [
        logged(collision(0, HOSTILE, HOSTILE, strategy="priority", **fields), HOSTILE),
        collision(1, "..", "..", **fields),
        collision(2, None, "E1.1", kind="static", request=None, strategy="warn"),
        wire.replay(*sides, HOSTILE, HOSTILE),
        wire.otlp(wire.agent(1, name=HOSTILE), wire.tool(2, 1, HOSTILE, HOSTILE, HOSTILE)),
    ]
    local.ingest(api.workspace.store, [{"eventName": HOSTILE, "timestamp": HOSTILE}])
    local.load(api.workspace, records)
    pages = crawl(api, alike=3)
    assert paths(pages) >= (LISTS - {"/reports"}) | DETAILS | {"/event"}
    for page in pages.values():
        risky = [own for tag, own in page.elements if tag in ("script", "img") or "onerror" in own]
        assert all(own["src"].startswith("/static/") and "onerror" not in own for own in risky)
    for path in ("/experiment", "/request", "/run"):
        assert HOSTILE in read(api, path, id=HOSTILE).text


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("/experiment?id=nope", 404, "'nope'"),
        ("/request?id=nope", 404, "'nope'"),
        ("/event?id=nope&at=2026-05-11", 404, "'nope'"),
        ("/trace?id=nope", 404, "'nope'"),
        ("/request", 422, "Field required"),
        ("/?since=soon", 400, "'soon'"),
        ("/?tab=figures&experiments-page=0", 400, "expected a page number"),
        ("/health?tab=nope", 404, "this page has warnings, testers"),
        ("/health?csv=nope", 404, "no table 'nope'"),
        ("/compare?strategy=luck", 422, "score-rank"),
    ],
)
def test_an_error_is_a_page_that_names_its_cause(demo, address, status, cause):
    assert cause in read(demo, address, status).text


def test_an_empty_install_has_its_lists(api):
    assert paths(crawl(api)) >= {"/", "/health", "/docs"}
    for path in LISTS - {"/experiment"}:
        read(api, path)


def test_the_reference_has_every_route(demo):
    page = read(demo, "/docs")
    assert all(path in page.text for path in demo.get("/openapi.json").json()["paths"])
    ids = {f"#{own['id']}" for _, own in page.elements if "id" in own}
    assert {href for _, href in page.links if href.startswith("#")} <= ids


def test_a_refused_decision_keeps_what_was_typed(api):
    form = {
        "kind": "withdraw-veto",
        "note": "Second thoughts",
        "author": "ada",
        "status": "planned",
    }
    response = api.post("/experiment?id=E1.2", data=form)
    assert response.status_code == 400
    assert "no standing veto" in Document(response).text
    assert "Second thoughts" in Document(response).text
    assert api.get("/v1/decisions").json()["decisions"] == []


def test_only_an_admin_on_this_site_can_decide(home, workspace):
    reader, admin = issue(workspace.store, "rita", "read"), issue(workspace.store, "ada", "admin")
    veto = {
        "url": "/experiment?id=E1.2&tab=decisions",
        "data": {"kind": "veto", "note": "No", "author": "eve"},
    }
    with local.service(home) as api:
        assert api.post(**veto, headers=bearer(reader)).status_code == 403
        assert "<textarea" not in api.get(veto["url"], headers=bearer(reader)).text
        api.post("/sign-in", data={"token": admin})
        assert api.post(**veto, headers={"Origin": "https://elsewhere.example"}).status_code == 403
        assert api.post(**veto).status_code == 303
        assert [each["author"] for each in api.get("/v1/decisions").json()["decisions"]] == ["ada"]
