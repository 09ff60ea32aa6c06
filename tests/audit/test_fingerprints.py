import json
import random
import unicodedata

import pytest
from support.auditing import CASES, FINGERPRINTS, SALT, leaked_rows, seen_in
from support.planting import TEXT_FORMS, as_csv, made_up

from coregov.leaks import index
from coregov.leaks.edits import changed_parts
from coregov.leaks.fingerprints import describes, fingerprint_cases
from coregov.leaks.format import parse, well_formed
from coregov.leaks.letters import letters, letters_of
from coregov.leaks.match import match_texts

AWKWARD = [
    "У Марии было двенадцать яблок. Её брат съел четыре, а ещё три она отдала соседу. Сколько осталось?",
    "小明有十二个苹果，他给了妹妹四个，又买了七个。请问他现在一共有多少个苹果？",
    "민수는 사과 열두 개를 가지고 있었고 동생에게 네 개를 주었습니다. 몇 개가 남았습니까?",
    "Ayşe sıcak bir günde ırmak kıyısında İzmir'den gelen kırk iki kayık saydı; kaçı kırmızıydı?",
    "Zoë zahlt für die große Straßenkarte 3½ € im Café; wie viel kosten fünf davon 🙂 und 𠮷 mehr?",
    r"Let $x = \frac{3}{4} \times \binom{7}{2}$ and $\theta \neq \rho$. Find \underline{the remainder} of x.",
    'def greet(name):\n\tif a < b && c > "d":\n\t\treturn f"Tom &amp; Jerry\\n" + name  # R&D; it\'s fine',
]


def test_format_1_is_frozen():
    assert fingerprint_cases("salt", [*AWKWARD[:2], AWKWARD[4], AWKWARD[5], "Name the largest moon"]) == (
        "eZYDjQa9nvGhEKm18inv/G9hPjUwxrQI",
        "QzLDccWFIXgfcaD9w9iMXmOhay9uq8Vb",
        "PGBdbfvzHmGkq4OsrqAenPMosdPSXy0f",
        "58:HK4giltOyDVMKbu8",
        "18:lsTgG1Y+YK/oE/qk",
    )


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_any_script_and_any_escape_in_a_case_survives_each_form(form):
    assert leaked_rows(seen_in(TEXT_FORMS[form](AWKWARD), AWKWARD)) == list(range(len(AWKWARD)))


@pytest.mark.parametrize("case", AWKWARD)
def test_encoding_a_case_leaves_its_letters_alone(case):
    for text in (
        json.dumps(json.dumps(json.dumps(case))),
        ascii(case),
        unicodedata.normalize("NFD", case),
        case.upper(),
    ):
        assert letters_of(text) == letters_of(case)


def test_a_spreadsheet_saved_in_windows_1252_is_read():
    case = "Zoë’s café sells crème brûlée à la française for naïve visitors"
    assert leaked_rows(seen_in(as_csv([case], "cp1252"), [case])) == [0]


def test_the_salt_changes_every_tile():
    other = fingerprint_cases("other", CASES)
    assert not set(parse(other[0])[0].tiles) & set(parse(FINGERPRINTS[0])[0].tiles)
    assert match_texts("other", {"lane": FINGERPRINTS}, {"text": CASES[0].encode()}) == ()


def test_tiles_do_not_overlap():
    starts = sorted(at for at, _ in index.Index(SALT, FINGERPRINTS[:1]).letters.find(letters_of(CASES[0])))
    assert starts == list(range(0, len(letters_of(CASES[0])) - 31, 32))


def test_a_case_of_under_16_letters_is_unscannable():
    made = fingerprint_cases(SALT, ["a b c d e f g h i j k l m n o", "p q r s t u v w x y z 1 2 3 4 5", "?"])
    assert [bool(fingerprint) for fingerprint in made] == [False, True, False]


def test_describes_accepts_only_the_tiles_of_that_case():
    assert describes(SALT, CASES[0], FINGERPRINTS[0])
    assert not describes(SALT, CASES[1], FINGERPRINTS[0])
    assert not describes(SALT, CASES[0], FINGERPRINTS[0] + FINGERPRINTS[1][:16])
    assert not describes("other", CASES[0], FINGERPRINTS[0])
    forged_anchor = "AAAA" + FINGERPRINTS[0][4:]
    assert not describes(SALT, CASES[0], forged_anchor)


@pytest.mark.parametrize(
    "fingerprint",
    [
        "A" * 15,
        "é" * 16,
        "15:" + "A" * 16,
        "9999999:" + "A" * 16,
        "40:",
        "40:" + "A" * 32,
        "A" * 16 + "\n",
        "=" * 16,
    ],
)
def test_a_malformed_fingerprint_is_told_and_harms_no_other(fingerprint):
    assert not well_formed(fingerprint)
    assert not describes(SALT, CASES[0], fingerprint)
    assert leaked_rows(
        match_texts(SALT, {"lane": [fingerprint, FINGERPRINTS[0]]}, {"": CASES[0].encode()})
    ) == [1]


def test_numpy_and_plain_python_find_the_same_tiles_at_every_alignment(monkeypatch):
    chance = random.Random(0)
    cases = [bytes(chance.choices(b"abcdefghijklmnop", k=size)).decode() for size in range(16, 130)]
    fingerprints = fingerprint_cases(SALT, cases)
    assert all(map(well_formed, fingerprints))
    text = "".join(cases * 5).encode()
    for part in (text, text[:16], text[: 8 * 4096], text[3 : 8 * 4096 + 40]):
        found = []
        for threshold in (0, len(text)):
            monkeypatch.setattr(index, "_FEW_LETTERS", threshold)
            found.append(sorted(index.Index(SALT, fingerprints).letters.find(part)))
        assert found[0] == found[1] != []
    assert len(list(index.Index(SALT, fingerprints).letters.find(text))) == 5 * sum(
        len(parse(f)[0].tiles) for f in fingerprints
    )


def test_a_case_is_found_in_whichever_versions_of_a_file_have_it():
    chance, short = random.Random(0), made_up(1, words=9, seed=5)[0]
    fingerprints = fingerprint_cases(SALT, [*CASES, short])
    words, texts = " ".join(made_up(60, seed=1)).split(), {}
    for version in range(60):
        at = chance.randrange(len(words))
        words[at : at + 1] = ["edited", str(version)]
        # The last letter is all that tells these versions apart, with much padding inside the case.
        ending = {10: "?", 11: short[-2:], 30: "?", 31: short[-2:], 32: short[-2:]}.get(version)
        planted = [short[:-2].replace(" ", " " * 20 * version), ending] if ending else []
        steady = " ".join(made_up(60, seed=1)).split() if ending else words
        texts[str(version)] = " ".join([*steady[:900], *planted, *steady[900:]]).encode()
    assert [seen.path for seen in match_texts(SALT, {"lane": fingerprints}, texts)] == ["11", "31", "32"]


def test_an_escaped_zero_byte_elsewhere_in_a_file_changes_nothing():
    case = r"What does the call decode(b'caf\xe9') give back in Latin-1?"
    assert leaked_rows(seen_in(json.dumps(["\0", case]), [case])) == [0]


@pytest.mark.parametrize("seed", range(20))
def test_what_is_skipped_of_a_new_version_is_all_in_the_old(seed):
    chance = random.Random(seed)
    fillers = [" ", " ", "\\n", "&eacute;", "\\u0416", "é", " " * 90]
    words = [word + chance.choice(fillers) for word in " ".join(made_up(40, seed=seed)).split()]
    old = new = "".join(words).encode()
    for _ in range(4):
        at, source = chance.randrange(len(new)), chance.randrange(len(old))
        new = new[:at] + old[source:][: chance.choice([0, 1, 900])] + new[at + chance.choice([1, 700]) :]
    parts = changed_parts(old, new, 48)
    assert len(parts) < len(new)
    seen, wanted = letters(old) + b"\0" + letters(parts), letters(new)
    assert all(wanted[at : at + 48] in seen for at in range(len(wanted) - 47))
