"""What a command checked before it took the lock has to hold under the lock too."""

import pytest
from support.races import AtLock, at_prompt, race
from support.team import HOLDOUT, PUBLIC, cases, results
from support.variations import slow
from support.ways_out import nothing_written

WHY = ("--why", "A test needs it")
HARNESS = ("sh", "-c", """sed 's/}$/, "correct": true}/' "$0" > "$1" """, "{cases}", "{out}/r.jsonl")
LANE = '[lanes.sums]\nshape = "half"\nsubject = ["solver/"]\n'
RAISED = '[shapes.half]\nrules = ["0.95 <= accuracy <= 1"]\n'


def statuses(done):
    return sorted(result.status for result in done)


def refusal_codes(done):
    return {code for result in done for code in result.codes()}


def test_two_prompts_for_sibling_amendments_make_no_fork(accepted):
    team = accepted
    first, second = (team.amend(f"{LANE}budget = {budget}\n", ratifiers=[]) for budget in (5, 6))
    with at_prompt(team, "alice", "ratify", first) as one, at_prompt(team, "bob", "ratify", second) as other:
        assert one.agree().status == 0
        with nothing_written(team):
            refused = other.agree()
    assert refused.status == 1 and refused.codes() == {"registry-fork"}
    assert team("verify")["registry"] == first
    assert team.amend(f"{LANE}budget = 6\n", by="bob") == team("verify")["registry"]


@pytest.mark.parametrize(
    ("meanwhile", "code"),
    [
        pytest.param(lambda team: team.by("ci", "retract", team.claim, *WHY), "retracted", id="retraction"),
        pytest.param(lambda team: team.add("public", results(PUBLIC, 2)), "threshold", id="failing evidence"),
        pytest.param(lambda team: team.amend(RAISED), "threshold", id="raised bar", marks=pytest.mark.slow),
        pytest.param(
            lambda team: team.by("alice", "holdout", "open", "sums", *WHY),
            "holdout-accessed",
            id="reading",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            lambda team: (team.write("notes.txt", HOLDOUT[0]["input"]), team.commit()),
            "holdout-leaked",
            id="leak",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            lambda team: team.amend('remove = ["reviewers.bob"]\n'),
            "not-authorized",
            id="removal of the signer",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_claim_that_fails_while_the_prompt_is_open_is_not_ratified(proposed, meanwhile, code):
    with at_prompt(proposed, "bob", "ratify", proposed.claim) as prompt:
        meanwhile(proposed)
        with nothing_written(proposed):
            refused = prompt.agree()
    assert refused.status == 1 and code in refused.codes()


def test_an_open_prompt_blocks_no_writer_and_outlasts_what_does_not_bear_on_it(proposed):
    with at_prompt(proposed, "bob", "ratify", proposed.claim) as prompt:
        proposed.add("public", results(PUBLIC, 3), "--system", "rival", "--commit")
        done = prompt.agree()
    assert done.status == 0, done.out
    assert proposed("require", "math")["id"] == proposed.claim


@pytest.mark.slow
def test_only_the_proposals_that_were_shown_are_ratified(proposed):
    with at_prompt(proposed, "bob", "ratify") as prompt:
        unseen = proposed.amend('[shapes.half]\nrules = ["0 <= accuracy <= 1"]\n', ratifiers=[])
        done = prompt.agree()
    assert done["ids"] == [proposed.claim] and proposed.state(unseen) == "pending"


def scoring(team, how, system):
    match how:
        case "exec":
            return ("holdout", "exec", "sums", "--system", system, "--", *HARNESS)
        case "announce":
            return ("holdout", "announce", "sums", "--system", system)
    file = team.beside(results(HOLDOUT, 15))
    return ("evidence", "add", "sums", file, "--split", "holdout", "--system", system)


@pytest.mark.parametrize(
    ("ways", "budget"),
    [
        (("exec", "announce", "import"), 1),
        slow(("announce", "import", "exec"), 1),
        slow(("import", "exec", "announce"), 3),
        *(slow((how,) * 3, 1) for how in ("exec", "announce", "import")),
        (("import", "announce", "exec"), 2),
    ],
    ids=lambda value: str(value) if isinstance(value, int) else "+".join(value),
)
def test_parallel_scorings_keep_to_the_budget(started, ways, budget):
    team = started
    team.amend(f"{LANE}budget = {budget}\n")
    team.seal()
    done = race(team, "alice", *(scoring(team, how, f"system{n}") for n, how in enumerate(ways)))
    assert statuses(done) == [0] * budget + [1] * (3 - budget)
    assert refusal_codes(done) <= {"holdout-accessed"}
    assert len(team.git("ls-files", "holdouts/sums/access").split()) == budget
    assert not team.git("ls-files", "--others")


def test_parallel_seals_leave_one_in_service(started):
    team, sets = started, (HOLDOUT, cases(20, "other"))
    done = race(team, "alice", *(("holdout", "seal", "sums", team.beside(rows)) for rows in sets))
    assert statuses(done) in ([0, 0], [0, 1])
    assert team.run("holdout", "audit").out.count("(in service)") == 1
    team.by("alice", *scoring(team, "exec", "rival"))


@pytest.mark.parametrize("shared", [True, False], ids=["one case in both", "distinct cases"])
def test_parallel_imports_make_no_split_leak(started, shared):
    files = {"public": PUBLIC[:10], "dev": PUBLIC[10 - shared :]}
    imports = (
        ("evidence", "add", "sums", started.beside(results(rows, 10)), "--split", split)
        for split, rows in files.items()
    )
    done = race(started, "ci", *imports)
    assert statuses(done) == [0, int(shared)] and refusal_codes(done) <= {"split-leak"}


@pytest.mark.parametrize("first", ["seal", slow("import")])
def test_cases_are_not_both_sealed_and_imported_as_public(started, first):
    commands = {
        "seal": ("holdout", "seal", "sums", started.beside(HOLDOUT)),
        "import": ("evidence", "add", "sums", started.beside(results(HOLDOUT, 18)), "--split", "public"),
    }
    done = race(started, "alice", commands.pop(first), *commands.values())
    assert statuses(done) == [0, 1] and refusal_codes(done) == {"split-leak"}


def test_no_claim_is_proposed_on_evidence_that_has_just_been_outdone(scored):
    waiting = AtLock(scored, "ci", "propose", "promotion", "math")
    scored.add("public", results(PUBLIC, 2))
    with nothing_written(scored):
        assert waiting.finish().codes() == {"threshold"}


@pytest.mark.slow
def test_a_reading_spares_a_claim_that_was_ratified_while_its_prompt_was_open(proposed):
    """The cases were read after the ratification. A refusal would be right too, but not a lapse."""
    with at_prompt(proposed, "alice", "holdout", "open", "sums", *WHY) as prompt:
        proposed.by("bob", "ratify", proposed.claim)
        prompt.agree()
    assert proposed("require", "math")["id"] == proposed.claim
