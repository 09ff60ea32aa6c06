import json

import pytest
from support.logs import inspect_log, inspect_sample

from coregov.findings import BadInput
from coregov.importers.cases import parse_cases, read_cases


def parsed(text, *fields):
    return [(case.id, case.input, case.answer) for case in parse_cases(text.encode(), "cases", *fields)]


@pytest.mark.parametrize(
    "text",
    [
        '{"question":"One, two?","answer":0}\n\n{"question":"Three\\nfour?"}\n',
        '\ufeff [{"Question":"One, two?","Answer":"0"},\n{"Question":"Three\\nfour?","Answer":null}]',
        'question,answer\n"One, two?",0\n"Three\nfour?",\n',
        '\ufeffHeld out;\r\n;\r\nQUESTION;Answer\r\nOne, two?;0\r\n"Three\r\nfour?";\r\n;\r\n',
    ],
)
@pytest.mark.parametrize("field", [None, "question"])
def test_cases_read_the_same_in_each_form(text, field):
    assert parsed(text, field) == [("0", "One, two?", "0"), ("1", "Three\nfour?", None)]


def test_fields_are_named_and_ids_are_kept():
    assert parsed("id,Frage,Lösung\n0,Wer?,Du\nx,Wo?,Da\n", "frage", "lösung") == [
        ("0", "Wer?", "Du"),
        ("x", "Wo?", "Da"),
    ]


def test_gsm8k(data, gsm8k):
    cases = read_cases(data / "gsm8k" / "test.jsonl")
    assert [case.fields for case in cases] == gsm8k
    assert [case.input for case in cases] == [row["question"] for row in gsm8k]


def test_a_structured_input_has_one_text_in_cases_and_in_results(read):
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Two?"}]
    logged = [chat[0], {"id": "x7", "role": "user", "content": [{"type": "text", "text": "Two?"}]}]
    assert parsed(json.dumps({"messages": chat}))[0][1] == "Be brief.\nTwo?"
    assert read(inspect_log([inspect_sample(1, "C", input=logged)])).items[0].key == "Be brief. Two?"
    text = parsed('{"input": {"b": "é", "a": 1}}')[0][1]
    assert read([{"input": {"a": 1, "b": "é"}, "correct": 1}]).items[0].key == text == '{"a": 1, "b": "é"}'


@pytest.mark.parametrize(
    ("text", "field", "cause"),
    [
        ("secret,secret\nsecret two,secret\n", None, "no header"),
        ("What is the secret?,4\n", "question", "no header"),
        ('{"What is the secret?":"secret"}', None, "1 not shown"),
        ('{"prompt":"secret","question":"secret"}', None, "`prompt`, `question`"),
        ('{"body":"secret","answer":"secret"}', "input", "`body`, `answer`"),
        ('{"input":"secret"}\n{"input":" ","answer":"secret"}', None, "row 1 (line 2) has an empty"),
        ('{"id":"secret","input":"a"}\n{"id":"secret","input":"b"}', None, "row 0 and row 1"),
        ('["secret"]', None, "row 0 is not a JSON object"),
        ('[{"input":"secret"}] secret', None, "More follows"),
        ("question\nA secret, with a comma\n", None, "line 2 has 2 cells"),
        ("question,answer\n", None, "no cases"),
    ],
)
def test_a_fault_is_named_and_no_case_is_quoted(text, field, cause):
    with pytest.raises(BadInput) as caught:
        parsed(text, field)
    assert cause in str(caught.value)
    assert "secret" not in repr(caught.value.findings)
