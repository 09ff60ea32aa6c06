"""Small files in the layouts of other tools."""

import io
import json

from coregov.importers.archives import zipfile


def counts(results):
    return tuple(results.metrics[name] for name in ("total", "correct", "wrong", "errors"))


def lm_eval_row(doc_id, question, score, filter="strict", **more):
    doc = {"question": question, "answer": "4"}
    row = {"doc_id": doc_id, "doc": doc, "filtered_resps": ["4"], "filter": filter, "metrics": ["acc"]}
    return {**row, "acc": score, **more}


def inspect_sample(id, value, epoch=1, **more):
    return {"id": id, "epoch": epoch, "input": f"Case {id}?", "scores": {"match": {"value": value}}, **more}


def inspect_log(samples, planned=None, epochs=1, status="success"):
    about = {"task": "sums", "model": "m", "dataset": {"sample_ids": planned}, "config": {"epochs": epochs}}
    return {"version": 2, "status": status, "eval": about, "samples": samples}


def zipped(members, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, value in members.items():
            archive.writestr(name, value if isinstance(value, bytes) else json.dumps(value))
    return data.getvalue()


def inspect_archive(log, method=zipfile.ZIP_DEFLATED, header="header.json"):
    members = {f"samples/{each['id']}_epoch_{each['epoch']}.json": each for each in log["samples"]}
    return zipped({**members, header: {**log, "samples": None}}, method)


def promptfoo_row(question, success, column=0, **more):
    return {
        "provider": {"id": "echo", "label": ""},
        "prompt": {"raw": f"Say {question}", "label": "Say {{q}}"},
        "promptIdx": column,
        "vars": {"q": question},
        "success": success,
        "namedScores": {},
        "gradingResult": {"pass": success, "reason": "checked"},
        **more,
    }


def promptfoo_output(rows):
    return {"evalId": "e", "results": {"version": 3, "results": rows, "stats": {}}}


def swebench_report(**lists):
    counted = {"total_instances": 5, "resolved_instances": 1, "resolved_ids": ["a"]}
    return {**counted, "unresolved_ids": ["b"], "submitted_ids": ["a", "b", "elsewhere"], **lists}
