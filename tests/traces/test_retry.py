import json
from hashlib import sha256

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.traces.repeats import repeats, writes
from analytics.traces.retry import draft_policy
from formats.errors import BadInput
from formats.traces.policy import parse_policy
from tests.traces.wire import (
    POLICY,
    analysis_of,
    encoded,
    model,
    otlp,
    sources,
    span,
    spans_of,
    tool,
)


def judged(earlier, later, policy=POLICY):
    first, second = otlp(tool(1, trace=1, **earlier)), otlp(tool(1, trace=2, **later))
    (finding,) = (analysis := analysis_of(first, second, policy=policy)).findings
    assert analysis.verdict == finding.verdict
    return finding.verdict, finding.code


def policy_with(**charge):
    return POLICY | {"tools": {"charge": POLICY["tools"]["charge"] | charge}}


def test_a_read_only_tool_or_a_first_call_is_safe():
    found = analysis_of(otlp(tool(1, name="get_invoice"), tool(2, name="get_invoice"), tool(3)))
    assert (found.verdict, found.findings) == ("SAFE", [])


@pytest.mark.parametrize(
    "result",
    [
        "already_processed",
        '"already_processed"',
        '{"status": "already_processed"}',
        '{"already_processed": true}',
        "{'status': 'already_processed', 'at': datetime.date(2026, 5, 11)}",
        json.dumps([{"text": '{"status": "already_processed"}'}]),
        json.dumps({"content": [{"type": "text", "text": "already_processed"}], "isError": False}),
        "Receipt(already_processed=True)",
    ],
)
def test_a_later_call_that_was_already_processed_is_safe(result):
    assert judged({"arguments": None}, {"result": result}) == ("SAFE", "ALREADY_PROCESSED")


@pytest.mark.parametrize(
    "arguments",
    [
        None,
        "__REDACTED__",
        "{}",
        '{"invoice": null}',
        '{"invoice": "__REDACTED__"}',
        "[7]",
        '{"invoice": "******"}',
    ],
)
def test_a_missing_identity_field_cannot_be_correlated(arguments):
    missing = {"arguments": arguments, "result": '{"committed": false}'}
    for pair in ((missing, {}), ({}, missing), (missing, missing)):
        assert judged(*pair) == ("MEDIUM", "CANNOT_CORRELATE")


@pytest.mark.parametrize("other", ["8", "true", '"01"'])
def test_different_fingerprints_are_safe(other):
    pair = ({"arguments": '{"invoice": 1}'}, {"arguments": f'{{"invoice": {other}}}'})
    assert judged(*pair) == ("SAFE", "DIFFERENT_OPERATION")


@pytest.mark.parametrize("result", ['{"committed": false}', "{'committed': False}"])
def test_an_earlier_call_that_did_not_commit_is_safe(result):
    assert judged({"result": result, "failed": True}, {}) == ("SAFE", "NOT_COMMITTED")


@pytest.mark.parametrize(
    "earlier",
    [
        {},
        {"result": None},
        {"result": None, "failed": True},
        {"result": "failed before commit; committed: false", "failed": True},
        {"result": '{"committed": 0}'},
        {"result": '{"detail": {"committed": false}}'},
        {"result": "(" * 5000 + ")" * 5000},
    ],
)
def test_an_earlier_call_that_may_have_committed_is_high(earlier):
    later = {"arguments": '{"note": "again", "invoice": 7.0}', "result": "not already_processed"}
    assert judged(earlier, later) == ("HIGH", "POSSIBLE_DUPLICATE_SIDE_EFFECT")


def test_the_fingerprint_is_the_policys_name_and_the_identity_fields():
    attempt = otlp(tool(1, name="Charge"), tool(2, name="billing.charge"))
    (finding,) = analysis_of(attempt, policy=policy_with(aliases=["billing.charge"])).findings
    expected = sha256(b'["charge",{"invoice":7}]').hexdigest()
    assert finding.earlier.fingerprint == finding.later.fingerprint == expected


def test_a_policy_may_name_nested_fields_and_other_markers():
    policy = policy_with(
        identity_fields=["invoice.id"],
        already_processed_markers=["replayed"],
        not_committed_markers=[{"state": "rolled_back"}],
    )
    call = {"arguments": '{"invoice": {"id": 7}}'}
    assert judged(call, call | {"result": "replayed"}, policy)[1] == "ALREADY_PROCESSED"
    assert judged(call | {"result": '{"state": "rolled_back"}'}, call, policy)[0] == "SAFE"
    assert judged(call, call | {"result": "already_processed"}, policy)[0] == "HIGH"


def test_attempts_go_in_the_order_given_and_their_calls_by_the_clock():
    refused, charged = tool(1, at=9, result='{"committed": false}'), tool(2, at=1)
    assert analysis_of(otlp(refused), otlp(charged)).verdict == "SAFE"
    assert analysis_of(otlp(refused, charged)).verdict == "HIGH"


def test_arguments_under_kwargs_have_names():
    wrapped = json.dumps({"args": [], "sanitize_inputs_outputs": True, "kwargs": {"invoice": 7}})
    fields = {"openinference.span.kind": "TOOL", "tool.name": "charge", "input.value": wrapped}
    assert analysis_of(otlp(span(1, None, fields), span(2, None, fields))).verdict == "HIGH"


def test_a_resent_call_is_not_a_second_call():
    assert analysis_of(otlp(tool(1), tool(1)), otlp(tool(1))).verdict == "SAFE"


def test_what_could_not_be_judged_is_listed():
    found = analysis_of(otlp(tool(1, name="email"), model(2, 99, asks="get_invoice")))
    assert found.uncovered_tools == ["email"]
    assert "parent span" in found.warnings[0]
    assert "asked for get_invoice" in found.warnings[1]


def test_spans_in_no_known_convention_get_no_verdict():
    with pytest.raises(BadInput, match="file1: cannot be judged"):
        analysis_of(otlp(span(1, attributes={"http.method": "POST"})))


def test_secrets_are_compared_but_not_shown():
    secret = json.dumps({"invoice": "sk-abcdefgh12345678"})
    found = analysis_of(otlp(tool(1, arguments=secret), tool(2, arguments=secret)))
    assert found.verdict == "HIGH"
    assert "abcdefgh" not in found.model_dump_json()


CALLS = st.tuples(st.sampled_from([None, 1, 2]), st.sampled_from(["ok", "dup", "refused"]))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(CALLS, min_size=1, max_size=7))
def test_one_pass_finds_what_comparing_every_pair_finds(calls):
    def pair(earlier, later):
        if later[1] == "dup":
            return "SAFE"
        if None in (earlier[0], later[0]):
            return "MEDIUM"
        return "SAFE" if earlier[0] != later[0] or earlier[1] == "refused" else "HIGH"

    results = {"ok": "ok", "dup": "already_processed", "refused": '{"committed": false}'}
    spans = [
        tool(n, arguments=json.dumps({"invoice": invoice}), result=results[result])
        for n, (invoice, result) in enumerate(calls, 1)
    ]
    policy = parse_policy(encoded(POLICY))
    compared = repeats(writes(spans_of(otlp(*spans)), policy), policy)
    found = {int(later.span.span_id, 16) - 1: rule.verdict for rule, _, later in compared}
    # The verdicts' alphabetical order is also their order of severity.
    assert found == {n: min(pair(e, calls[n]) for e in calls[:n]) for n in range(1, len(calls))}


@pytest.mark.parametrize(
    ("policy", "complaint"),
    [
        (b"tools: {}", "not valid JSON"),
        ({"tools": POLICY["tools"]}, "no schema_version"),
        (POLICY | {"schema_version": "v2"}, "schema_version 'v2'"),
        (POLICY | {"tools": {}}, "no `tools`"),
        (POLICY | {"tools": {"charge": {}}}, "side_effect"),
        (policy_with(side_effect="yes"), "Expected `bool`"),
        (policy_with(identity_fields=[]), "no identity_fields for 'charge'"),
        (policy_with(identity_field=["x"]), "unknown field `identity_field`"),
        (policy_with(not_committed_markers=[{}]), "empty marker"),
        (POLICY | {"tools": {n: {"side_effect": False} for n in "aA"}}, "to both"),
    ],
)
def test_an_invalid_policy_says_what_is_wrong(policy, complaint):
    with pytest.raises(BadInput, match=complaint):
        parse_policy(encoded(policy))


def test_a_draft_takes_a_tool_for_a_write_unless_its_name_says_otherwise():
    arguments = '{"invoice_id": 7, "amount": 3}'
    names = ("charge", "get_invoice", "get_or_create_invoice")
    attempts = sources(otlp(*(tool(n, None, arguments, name=v) for n, v in enumerate(names, 1))))
    write = {"side_effect": True, "identity_fields": ["invoice_id"]}
    assert draft_policy(attempts)["tools"] == {
        "charge": write,
        "get_invoice": {"side_effect": False},
        "get_or_create_invoice": write,
    }


@pytest.mark.parametrize("lasting", ["invoice", "invoice_id"])
def test_a_key_that_each_try_makes_anew_does_not_tell_operations_apart(lasting):
    def tried(*invoices):
        given = ({lasting: one, "idempotencyKey": f"k{n}"} for n, one in enumerate(invoices))
        calls = (tool(n, None, json.dumps(own), name="bill") for n, own in enumerate(given, 1))
        return otlp(*calls)

    assert (analysis_of(tried(7, 7)).verdict, analysis_of(tried(7, 8)).verdict) == (
        "MEDIUM",
        "SAFE",
    )
    assert analysis_of(tried(7, 7), policy=draft_policy(sources(tried(7)))).verdict == "HIGH"


def test_a_policy_that_names_a_tool_twice_is_refused():
    content = b"""{"schema_version": "tryloop.retry-policy/v1", "tools": {
        "refund": {"side_effect": true, "identity_fields": ["id"]},
        "refund": {"side_effect": false}}}"""
    with pytest.raises(BadInput, match="'refund' twice"):
        parse_policy(content)
