"""Each alert reaches a local server once."""

import json
import re
import threading
from contextlib import closing, contextmanager, suppress

import pytest
from markdown_it import MarkdownIt

from analytics.verdicts.decisions import record_decision
from formats.errors import BadInput, TiebreakError
from formats.times import DAY_MS, HOUR_MS, now_ms
from ingest.files import import_file
from store.protocol import StoreUnavailable
from tests.support.access import bearer, issue
from tests.support.events import T0, collision, logged, otel, request
from tests.support.local import load, service
from tests.support.processes import eventually
from tiebreak.alerts import watcher
from tiebreak.alerts.destinations import destinations
from tiebreak.demo import traces
from tiebreak.jobs.job import JobContext
from tiebreak.service.app import create_app
from tiebreak.settings import Settings

PUBLIC = "https://tiebreak.example"


def ago(hours):
    return now_ms() - T0 - int(hours * HOUR_MS)


def used(tester, hours_ago, tag="E2.1", strategy="score-rank"):
    """A request and its collision, as the database log holds them."""
    at = ago(hours_ago)
    bare = collision(at + 1, f"{tester}{at}", tag, strategy=strategy)
    return [request(at, f"{tester}{at}", tester), logged(bare, tester)]


def veto(workspace, hours_ago=0, note="No."):
    at = T0 + ago(hours_ago)
    record_decision(workspace.store, workspace.plan, "E2.1", "veto", author="o", note=note, at=at)


def node(workspace, notify, refresh_seconds=1e-6, **settings):
    """The job of one node, to be run by hand."""
    settings = Settings(
        notify=notify, public_url=PUBLIC, refresh_seconds=refresh_seconds, **settings
    )
    context = JobContext(settings, workspace, print, threading.Event(), None)
    job = watcher.Watcher(context)
    job.failures = context.failures
    return job


def news(inbox, job):
    """The titles that two more runs send."""
    before = len(inbox.got())
    job.run()
    job.run()
    return inbox.titles()[before:]


def test_all_six_kinds_arrive_once_from_two_nodes(tmp_path, mongo_url, inbox):
    (policy := tmp_path / "policy.json").write_text(json.dumps(traces.RETRY_POLICY))
    settings = {
        "store": mongo_url,
        "notify": f"{inbox.url()}, {inbox.url('owner')}",
        "public_url": PUBLIC,
        "retry_policy": policy,
        "pull_source": f"{mongo_url}_absent",
    }
    with closing((workspace := Settings(store=mongo_url).open_workspace()).store):
        events = used("ada", 1) + used("bob", 14 * 24, "E1.2", "first-match")
        load(workspace, [*events, otel(request(ago(50), "early", "ada"))])
        veto(workspace, hours_ago=2)
        reader = bearer(issue(workspace.store, "reader", "read"))
        for name, content in traces.files(T0).items():
            (tmp_path / name).write_bytes(content)
            import_file(workspace.store, tmp_path / name, None)

    @contextmanager
    def two_nodes():
        with service(tmp_path / "a", **settings) as a, service(tmp_path / "b", **settings) as b:
            yield
            for each in (a, b):
                eventually(lambda each=each: runs(each) >= 3)

    def runs(api):
        series = 'tiebreak_job_seconds_count{job_name="alerts"} '
        metrics = api.get("/metrics", headers=reader).text
        return float((metrics.partition(series)[2] or "0").split()[0])

    expected = [
        "E1.2: hold (was no-data)",
        "E2.1: 1 tester not yet rolled back",
        "E2.1: abort (was no-data)",
        "HIGH retry finding: issue_refund may have run twice",
        "The otel channel has stopped for 1 tester",
        "The pull job is failing",
        "bob has gone quiet in E1.2",
    ]
    with two_nodes():
        eventually(lambda: len(inbox.messages) >= 2 * len(expected), 30)
    with two_nodes() as _, service(tmp_path / "c", **settings) as api:  # after a restart
        for message in inbox.got():
            link = message["message"].splitlines()[-1]
            assert link.startswith(f"{PUBLIC}/")
            assert api.get(link.removeprefix(PUBLIC), headers=reader).status_code == 200
    assert sorted(inbox.titles()) == sorted(inbox.titles("owner")) == expected


def test_an_abort_names_who_is_on_it_and_later_who_stayed(workspace, inbox):
    job = node(workspace, inbox.url())
    load(workspace, [each for who in ("ada", "bob", "cy") for each in used(who, 3)])
    assert news(inbox, job) == ["E2.1: hold (was no-data)"]
    veto(workspace, hours_ago=2)
    assert news(inbox, job) == ["E2.1: abort (was hold)"]
    assert "strategy first-match" in inbox.got()[-1]["message"]
    assert "On it: ada, bob, cy" in inbox.got()[-1]["message"]

    load(workspace, used("bob", 1, strategy="first-match"))
    assert news(inbox, job) == []
    load(workspace, used("ada", 1, tag=None))  # she cleared the tag, and kept the strategy
    assert news(inbox, job) == ["E2.1: 2 testers not yet rolled back"]
    lines = inbox.got()[-1]["message"].splitlines()
    assert [line.partition(" at ")[0] for line in lines[:2]] == [
        "ada: still on it",
        "cy: no sign of a rollback; last on it",
    ]
    load(workspace, used("cy", 0.5))
    assert news(inbox, job) == []


def test_silence_after_an_abort_is_no_rollback(workspace, inbox):
    load(workspace, used("ada", 30))
    veto(workspace, hours_ago=25)
    assert "E2.1: 1 tester not yet rolled back" in news(inbox, node(workspace, inbox.url()))


def test_a_cause_that_ends_and_returns_is_told_again(workspace, inbox, monkeypatch):
    job = node(workspace, inbox.url())
    load(workspace, used("ada", 100))
    assert news(inbox, job) == ["E2.1: hold (was no-data)", "ada has gone quiet in E2.1"]
    load(workspace, used("ada", 1))
    assert news(inbox, job) == []
    later = now_ms() + 4 * DAY_MS
    monkeypatch.setattr("analytics.verdicts.current.now_ms", lambda: later)
    assert news(inbox, job) == ["ada has gone quiet in E2.1"]
    assert b"ada" not in b"".join(each.value for each in workspace.store.list_state("").values())


def test_many_of_a_kind_come_as_one_message(workspace, inbox):
    load(workspace, [each for n in range(14) for each in used(f"t{n:02}", 100)])
    assert news(inbox, node(workspace, inbox.url()))[1:] == [
        "t00 has gone quiet in E2.1, and 13 more like it",
        "The database channel has stopped for 14 testers",
    ]


def test_a_file_of_collisions_has_not_stopped_while_nothing_collides(workspace, inbox):
    job = node(workspace, inbox.url())
    early = used("ada", 60)
    load(workspace, [*early, request(ago(1), "calm")])
    load(workspace, [{k: v for k, v in early[1]["event"].items() if k != "traceId"}], "ada")
    assert news(inbox, job) == ["E2.1: hold (was no-data)"]
    load(workspace, used("ada", 0.5))
    assert news(inbox, job) == ["The file channel has stopped for 1 tester"]


def test_a_job_that_fails_on_one_node_only_is_told_once(workspace, inbox):
    sick, well = node(workspace, inbox.url(), port=1), node(workspace, inbox.url(), port=2)
    sick.failures["watch"], well.failures["watch"] = "the disk is full", None
    assert [news(inbox, each) for each in (sick, well, sick)] == [
        ["The watch job is failing"],
        [],
        [],
    ]
    sick.failures["watch"] = None
    assert news(inbox, sick) == []
    well.failures["watch"] = "the disk is full"
    assert news(inbox, well) == ["The watch job is failing"]


def test_a_url_that_refuses_is_told_later_and_holds_up_no_other(workspace, inbox, caplog):
    job = node(workspace, f"{inbox.url('secret')} {inbox.url()}", refresh_seconds=0.5)
    inbox.refusing.add("/secret")
    veto(workspace)
    with pytest.raises(TiebreakError, match=r"^URL 1 \(JSON\) did not take the alert$"):
        job.run()
    inbox.refusing.clear()

    def delivered():
        with suppress(TiebreakError):
            job.run()
        return inbox.got("secret")

    eventually(delivered)
    assert inbox.titles() == inbox.titles("secret") == ["E2.1: abort (was no-data)"]
    assert "secret" not in caplog.text


def test_a_store_that_stays_down_is_told_once(workspace, inbox, monkeypatch):
    def down():
        raise StoreUnavailable

    job = node(workspace, inbox.url())
    monkeypatch.setattr(workspace.store, "ping", down)
    for limit, told in ((60_000, 0), (0, 1), (0, 1)):
        monkeypatch.setattr(watcher, "STORE_DOWN_MS", limit)
        with pytest.raises(StoreUnavailable):
            job.run()
        assert len(inbox.got()) == told


def test_a_note_stays_text_in_a_service_with_markup(workspace, inbox):
    veto(workspace, note="[click](https://evil.example) <b>")
    node(workspace, f"{inbox.url()}?format=html").run()
    assert "&lt;b&gt;" in inbox.got()[0]["message"]


def test_escape_codes_in_a_name_are_spelled_out(workspace, inbox):
    load(workspace, [*used("a\x1b[2J\u202e", 100), *used("bob", 1)])
    node(workspace, inbox.url()).run()
    assert r"a\x1b[2J\u202e has gone quiet in E2.1" in inbox.titles()
    assert not any("\x1b" in alert["title"] + alert["message"] for alert in inbox.got())


@pytest.mark.filterwarnings("ignore:Unverified HTTPS request")
def test_teams_gets_paragraphs_and_a_link(workspace, teams):
    veto(workspace, note="[click](https://evil.example) <at>all</at>")
    node(workspace, teams.url).run()
    ((_, message),) = teams.messages
    card = message["attachments"][0]["content"]
    page = MarkdownIt().render(card["body"][-1]["text"])
    assert "[click](https://evil.example) &lt;at&gt;all&lt;/at&gt;" in page
    assert "<p>To roll back:</p>" in page
    assert re.findall("<a .*</a>", page) == [
        f'<a href="{PUBLIC}/experiment?id=E2.1">Open in Tiebreak</a>'
    ]
    assert "entities" not in card["msteams"]  # nobody is mentioned


@pytest.mark.parametrize("form", ["{0} {1}", "{0},{1}", '"{0}, {1}"', "{0}\n{1};{0},"])
def test_notify_test_reaches_every_url(cli, inbox, monkeypatch, form):
    monkeypatch.setenv("TIEBREAK_NOTIFY", form.format(inbox.url(), inbox.url("owner")))
    assert cli("notify", "test").code == 0
    assert inbox.titles() == inbox.titles("owner") == ["A test from Tiebreak"]


def test_notify_test_names_what_failed(cli, inbox, monkeypatch):
    run = cli("notify", "test")
    assert (run.code, "TIEBREAK_NOTIFY is not set" in run.err) == (1, True)
    inbox.refusing.add("/secret")
    monkeypatch.setenv("TIEBREAK_NOTIFY", f"{inbox.url('secret')} {inbox.url()}")
    run = cli("notify", "test", "--json")
    assert (run.code, len(inbox.got())) == (1, 1)
    assert [bool(each["failure"]) for each in run.json["destinations"]] == [True, False]
    assert "500" in run.err
    assert "secret" not in run.err + run.out


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("hooks.example/secret", 1),
        ("nothing://secret", 1),
        ("json://h/one slack:/secret/B/C", 2),
        ("slack:/secret/B/C json://h/one", 1),
        ("json://h/one,slack//secret/B/C", 2),
        ("json://h/one,hooks.example/services/secret", 2),
        ("json://h/oneslack://secret/B/C", 1),
        ('"json://h/one" "slack://secret/B/C"', 1),
        ("json://h/one,'slack://secret/B/C'", 2),
        ('["json://h/one", "slack://secret/B/C"]', 1),
    ],
)
def test_a_url_that_cannot_be_used_stops_the_service_from_starting(workspace, text, place):
    with pytest.raises(BadInput, match=f"TIEBREAK_NOTIFY: URL {place} ") as raised:
        create_app(Settings(notify=text), workspace)
    assert "secret" not in str(raised.value)


def test_commas_inside_a_url_do_not_split_it():
    mail = "mailtos://u:p,w@example.com/?to=a@example.com,b@example.com&from=c/d@example.com"
    found = destinations(Settings(notify=f"{mail},slack://T1/B2/C3"))
    assert [each.name for each in found] == ["URL 1 (E-Mail)", "URL 2 (Slack)"]
