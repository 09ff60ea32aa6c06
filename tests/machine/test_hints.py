"""Games that once went wrong, played again move by move."""

from support.team import PUBLIC, results


def test_a_hint_never_asks_to_withdraw_what_is_withdrawn(accepted):
    mistake = accepted.add("public", results(PUBLIC, 2))["id"]
    assert mistake[:12] in accepted("verify", status=1).finding("threshold")["hint"]
    accepted.by("bob", "retract", mistake, "--why", "The wrong file")
    hint = accepted("verify", status=1).finding("threshold")["hint"]
    assert f"retract {mistake[:12]}" not in hint and "coregov propose" in hint
