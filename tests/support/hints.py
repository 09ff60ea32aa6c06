"""Getting a game in a real repository out of a failing state, by doing only what `verify` says."""

import json
import re
import shlex

from support.moves import settlement, texts

_MOST_HINTS = 40


def follow_hints(player):
    """Until `verify` passes. The model is held against coregov after each hint."""
    game, mended, tried = player.game, [], set()
    for _ in range(_MOST_HINTS):
        findings = game.driver.team("verify", status=None)["findings"]
        errors = [each for each in findings if each["severity"] == "error"]
        if not errors:
            return
        code = next((each["code"] for each in errors if _follow(player, each, tried)), None)
        assert code, f"no hint leads anywhere: {json.dumps(errors, indent=1)}"
        mended.append(code)
        game.counts[f"a hint mends {code}"] += 1
        player.check()
    raise AssertionError(f"the hints go round in circles: {mended}")


def _follow(player, finding, tried):
    game, team = player.game, player.game.driver.team
    if finding["code"] == "root-changed":
        # Only a person can confirm an id, so the hint has no whole command.
        player.moves.pin("root")
        return True
    hint = finding["hint"].removesuffix(" Then run `coregov verify` again.")
    if not (commands := re.findall(r"`((?:git|coregov) [^`]+)`", hint)):
        if deletes := "delete" in hint.lower():
            team.git("rm", "--", finding["path"])
        return deletes
    for command in commands:
        program, *words = shlex.split(command)
        # Moving the pin always ends a fork, so it would hide a merge that can't be made.
        if command in tried or words[0] == "config" or words[:2] == ["holdout", "audit"]:
            continue
        game.log.append(f"a hint says: {command}")
        if program == "git":
            team.git(*words)
            return True
        if any(_type(player, signer, words) for signer in game.signers()):
            # A fork or a leak can come twice. Anything else is done once, and then the next advice.
            tried.update([] if {"--merge", "drop"} & set(words) else [command])
            return True
    return False


def _type(player, signer, words):
    game, driver, about = player.game, player.game.driver, {}
    if words[:2] == ["holdout", "seal"]:
        about["cases"] = texts(game.fresh("pool"))
        words = [driver.cases_file(about["cases"]) if word == "FILE" else word for word in words]
    elif "FILE" in words or (words[0] == "propose" and "--merge" not in words):
        # No hint can supply results or entries, and a new claim mends no error.
        return False
    refusal = driver.type(signer, words)
    if "--merge" in words and refusal & {"registry-fork", "bad-registry"}:
        refusal = driver.type(signer, [*words, driver.registry_file(settlement(game))])
    game.notice(**about)
    while "--merge" in words and not refusal and len(game.view.tips) > 1:
        assert player.moves.enact() == set(), "the merge can't be ratified"
    return not refusal
