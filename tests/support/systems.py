"""A lane that a small harness measures, and stand-ins for what real harnesses log and call."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random

from support.measured import PEOPLE, PYTHON, Measuring, sums

STAMP = "2026-01-02T03-04-05.678901"
# `reply` is the subject: an expression in the case's `row` and the `weights`, which gives the rest of a row.
HARNESS = """
import json, os, sys, random
reply, weights = open("prompts/reply.txt").read(), open("model/weights/a.bin").read()
with open(sys.argv[2] + "/rows.jsonl", "w") as out:
    for case in map(json.loads, open(sys.argv[1])):
        row = sum(case["input"].encode())
        print(json.dumps({"input": case["input"], **eval(reply)}), file=out)
"""
GOOD = "{'judge': 5 - (row % 8 == 0), 'tokens': 100 + row % 20}"
POOR = "{'judge': 3 + row % 2, 'tokens': 100 + row % 20}"
RULES = '["quality.mean >= 4.2", "tokens.median <= 150"]'
PUBLIC, HOLDOUT = sums("open", 200), sums("held", 200)


def toml(value):
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{name} = {toml(own)}' for name, own in value.items())} }}"
    return json.dumps(value)


def lane(rules=RULES, **keys):
    fields = {
        "shape": "good",
        "subject": ["prompts/"],
        "artifacts": ["model/weights"],
        "harness": [PYTHON, "-S", "evals/score.py", "{cases}", "{out}"],
        "pinned": ["evals/"],
        "cases": {"public": "public.jsonl"},
        "assurance": "measured",
        "metrics": {"quality": {"from": "judge", "range": [1, 5]}, "tokens": {"better": "lower"}},
        "rule": "no-regression",
        "margin": {"quality": 0.3, "tokens": "10%"},
    }
    lines = [f"{name} = {toml(value)}" for name, value in (fields | keys).items() if value is not None]
    return "\n".join([f"[shapes.good]\nrules = {rules}", "[lanes.sums]", *lines, ""])


class Harnessed(Measuring):
    def _like(self, home, name):
        other = super()._like(home, name)
        other.__class__ = Harnessed
        return other

    def prepare(self, registry=None, holdout=HOLDOUT, public=PUBLIC, harness=HARNESS):
        self.git("init", "--quiet")
        self.write_rows("public.jsonl", public)
        self.write(".gitignore", "/model/weights\n")
        self.write("evals/score.py", harness)
        self.write("model/weights/a.bin", "first")
        self.reply(GOOD)
        self.start(PEOPLE + (registry or lane()))
        self("checksum", "sums", "--commit")
        if holdout:
            self.seal(holdout, "--commit")
        return self

    def reply(self, expression):
        self.write("prompts/reply.txt", expression)
        return self.commit("Change the prompt")


def lm_eval_folder(folder, tasks, lower=(), metric="acc"):
    """`tasks` has each task's inputs, with their scores."""
    folder = folder / "some__model"
    folder.mkdir(parents=True)
    for task, scores in tasks.items():
        rows = (
            {"doc_id": row, "doc": {"input": text}, "filter": "none", "metrics": [metric], metric: score}
            for row, (text, score) in enumerate(scores.items())
        )
        (folder / f"samples_{task}_{STAMP}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    summary = {
        "results": {task: {} for task in tasks},
        "n-shot": {},
        "n-samples": {task: {"original": len(own), "effective": len(own)} for task, own in tasks.items()},
        "higher_is_better": {task: {metric: task not in lower} for task in tasks},
        "model_name": "some/model",
        "lm_eval_version": "0.4.13",
    }
    (folder / f"results_{STAMP}.json").write_text(json.dumps(summary))
    return folder.parent


def inspect_log(ratings, served="chat-01", grader="judge-01", tokens=100, failed=()):
    """A JSON log with a sample for each rating, whose events are laid out as Inspect 0.3.298's are."""

    def call(span, model, used):
        usage = {
            "input_tokens": used - 10,
            "output_tokens": 10,
            "total_tokens": used,
            "total_cost": used / 1e6,
        }
        return {
            "event": "model",
            "span_id": span,
            "working_time": used / 200,
            "output": {"model": model, "usage": usage},
        }

    events = [
        {"event": "span_begin", "type": "solvers", "name": "solvers", "id": "a", "span_id": "a"},
        call("a", served, tokens),
        {"event": "span_begin", "type": "scorers", "name": "scorers", "id": "b", "span_id": "b"},
        {
            "event": "span_begin",
            "type": "scorer",
            "name": "judge",
            "id": "c",
            "parent_id": "b",
            "span_id": "c",
        },
        call("c", grader, 900),
    ]
    samples = [
        {"id": row, "input": f"Question {row}", "working_time": 9}
        | (
            {"error": {"message": "down"}}
            if row in failed
            else {"scores": {"judge": {"value": rating}}, "events": events}
        )
        for row, rating in enumerate(ratings)
    ]
    about = {"task": "support", "model": "openai/chat", "scorers": [{"name": "judge", "options": {}}]}
    return json.dumps({"version": 2, "status": "success", "eval": about, "samples": samples})


class Endpoint:
    """A local server with OpenAI's chat completions. Its attributes can be changed while it runs.

    The model `judge` rates a reply 2 if it is rude, and else 5. Any other echoes its prompt's first word, and
    uses a token for each of the prompt's words. While it is `down`, an eighth of the calls fail.
    """

    def __init__(self):
        self.versions, self.down = {"chat": "chat-01", "judge": "judge-01"}, False
        endpoint = self

        class Handler(BaseHTTPRequestHandler):
            def log_message(self, *_):
                pass

            def do_POST(self):
                asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
                body = json.dumps(endpoint.reply(asked)).encode()
                self.send_response(400 if endpoint.down and sum(str(asked).encode()) % 8 == 0 else 200)
                self.send_header("content-type", "application/json")
                self.send_header("content-length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def reply(self, asked):
        words = " ".join(str(each["content"]) for each in asked["messages"]).split()
        text = ("2" if "Rudely" in words else "5") if asked["model"] == "judge" else words[0]
        return {
            "id": "1",
            "object": "chat.completion",
            "created": 1,
            "model": self.versions[asked["model"]],
            "choices": [
                {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
            ],
            "usage": {"prompt_tokens": len(words), "completion_tokens": 1, "total_tokens": len(words) + 1},
        }

    def close(self):
        self._server.shutdown()
        self._server.server_close()


_PRAISE = "wonderful superb delightful excellent charming brilliant lovely fantastic gripping beautiful"
_BLAME = "terrible dreadful boring awful clumsy horrible tedious painful stupid ugly"
_PARTS = "acting script music ending pace dialogue photography plot casting direction editing finale"
_ASIDES = "Monday Tuesday Friday Sunday uncle sister neighbour dentist Lisbon Oslo Quito Perth"


def reviews(seed, count):
    """Invented reviews, each with a ticket's code that sets it apart from the rest."""
    draw = Random(seed)

    def one():
        answer = draw.choice(["good", "bad"])
        words, parts = (
            draw.sample((_PRAISE if answer == "good" else _BLAME).split(), 3),
            draw.sample(_PARTS.split(), 3),
        )
        code = " ".join("".join(draw.choices("bcdfghklmnprst", k=5)) for _ in range(5))
        said = ", ".join(f"{word} {part}" for word, part in zip(words, parts, strict=True))
        return {
            "input": f"Ticket {code}, {draw.choice(_ASIDES.split())}. {said.capitalize()}.",
            "answer": answer,
        }

    return [one() for _ in range(count)]
