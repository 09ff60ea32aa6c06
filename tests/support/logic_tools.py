"""A second domain, chains of propositional logic: its cases, and its verifier, variants and adversary.

Run as `logic_tools.py ROLE`, it is the command for that role.
"""

import json
import random
import sys

CONNECTIVES = {
    "and": lambda one, other: one and other,
    "or": lambda one, other: one or other,
    "xor": lambda one, other: one != other,
    "implies": lambda one, other: not one or other,
}
DISTRACTIONS = {
    "unused_fact": "lamp spare is on.",
    "negation": "lamp {name} is never {opposite}.",
    "past": "lamp {name} was {opposite}.",
    "future": "lamp {name} will be {opposite}.",
    "wish": "Bo wants lamp {name} {opposite}.",
    "rumor": "Some say lamp {name} is {opposite}.",
    "color": "lamp {name} is green.",
    "stray_connective": "Bo knows xor.",
}


def state(value):
    return "on" if value else "off"


def told(case):
    facts = [f"{case['unit']} {name} {case['verb']} {state(value)}." for name, value in case["facts"]]
    values = dict(case["facts"])
    result = values[case["start"]]
    for connective, name in case["chain"]:
        result = CONNECTIVES[connective](result, values[name])
    chain = [f"Then {connective} {name}." for connective, name in case["chain"]]
    return {"input": " ".join([*facts, f"Take {case['start']}.", *chain]), "answer": state(result)}


def new_names(draw, count):
    return [f"n{number}" for number in draw.sample(range(10**6), count)]


def problem(seed, depth):
    draw = random.Random(seed)
    start, *others = names = new_names(draw, depth + 1)
    case = {
        "unit": "lamp",
        "verb": "is",
        "facts": [[name, draw.random() < 0.5] for name in names],
        "start": start,
        "chain": [[draw.choice(list(CONNECTIVES)), name] for name in others],
    }
    return case | told(case) | {"depth": depth}


def variants(request):
    case, draw = request["case"], random.Random(request["seed"])
    facts, chain = case["facts"], case["chain"]
    new = dict(zip(dict(facts), new_names(draw, len(facts)), strict=True))
    changes = {
        "rename_entities": {
            "facts": [[new[name], value] for name, value in facts],
            "start": new[case["start"]],
            "chain": [[connective, new[name]] for connective, name in chain],
        },
        "rename_units": {"unit": draw.choice(["switch", "valve", "beacon"])},
        "reorder_sentences": {"facts": facts[1:] + facts[:1]},
        "swap_verb": {"verb": "stays"},
        "swap_operations": {"chain": draw.sample(chain, len(chain))},
    }
    if request["transform"] in changes:
        return told(case | changes[request["transform"]])
    for _ in range(40):
        flipped = told(case | {"facts": [[name, draw.random() < 0.5] for name, _ in facts]})
        if flipped["answer"] != case["answer"]:
            return flipped
    return {"refused": {"type": "skill", "reason": "no other truth values change the answer"}}


def adversary(request):
    case = problem(request["seed"], 2)
    name, value = case["facts"][-1]
    distraction = DISTRACTIONS[request["family"]].format(name=name, opposite=state(not value))
    return {"input": case["input"].replace("Take", f"{distraction} Take"), "answer": case["answer"]}


def verifier(request):
    sentences = [sentence.split() for sentence in request["input"].rstrip(".").split(". ")]
    values = {words[1]: words[3] == "on" for words in sentences if len(words) == 4}
    result = next(values[words[1]] for words in sentences if words[0] == "Take")
    chain = [words[1:] for words in sentences if words[0] == "Then"]
    if [[request["pack"]["lemmas"].get(step["lemma"]), step["with"]] for step in request["trace"]] != chain:
        return {"refused": {"type": "skill", "reason": "the steps are not those of the case"}}
    for connective, name in chain:
        result = CONNECTIVES[connective](result, values[name])
    return {"answer": state(result)}


if __name__ == "__main__":
    role = {"variants": variants, "adversary": adversary, "verifier": verifier}[sys.argv[1]]
    for request in map(json.loads, sys.stdin):
        print(json.dumps({"id": request["id"], **role(request)}))
