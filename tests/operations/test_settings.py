import pytest


@pytest.mark.parametrize(
    ("typed", "meant"), [("RETENTION_DAY", "RETENTION_DAYS"), ("PUBLIC_URI", "PUBLIC_URL")]
)
def test_a_mistyped_variable_is_refused_and_ones_own_is_not(cli, monkeypatch, typed, meant):
    monkeypatch.setenv("TIEBREAK_SERVICE_HOST", "as Kubernetes sets it")
    assert cli("summary").code == 0
    monkeypatch.setenv(f"TIEBREAK_{typed}", "1")
    assert f"did you mean TIEBREAK_{meant}?" in cli("summary").err
