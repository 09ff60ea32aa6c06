"""Which files are a lane's subject, and when it has none."""

import functools
import hashlib

import pytest
from support.tiny import Link, Tiny, with_entries

from coregov.verifier import subjects
from coregov.verifier.records.entries import Lane
from coregov.verifier.subjects import SubjectTree
from coregov.verifier.trees import File

OURS = {"registry/root.json": "", ".gitattributes": ""}
PLAIN = ["a[1].py", "lib/deep/c.py", "lib/x.py", "lib/y.txt", "library", "registry/models.py"]
LINKS = {
    "app/main": Link("../hop/x.py"),
    "hop": Link("lib"),
    "pkg/own.txt": "",
    "pkg/own.md": "",
    "library.md": "",
    "pkg/more": Link("../lib"),
    "loop/a": Link("b"),
    "loop/b": Link("a"),
    "out/absolute": Link("/nowhere"),
    "out/up": Link("../../lib"),
}


@functools.cache
def prepared(links):
    """No test changes these."""
    return Tiny(dict.fromkeys(PLAIN, "") | OURS | (LINKS if links else {}))


def tree_of(patterns, links=False):
    return SubjectTree(prepared(links).repo, prepared(links).first, patterns)


@pytest.fixture(scope="module", autouse=True)
def built_once():
    return prepared(False), prepared(True)


def lanes(*subject, **fields):
    return {"sums": Lane("most", subject, **fields)}


@pytest.mark.parametrize(
    ("patterns", "paths"),
    [
        (["."], PLAIN),
        (["lib"], PLAIN[1:4]),
        (["./lib/", "library"], PLAIN[1:5]),
        (["a[1].py"], PLAIN[:1]),
        (["lib/*.py"], PLAIN[1:3]),
        (["lib/**/*.py"], PLAIN[1:3]),
        (["l?b"], PLAIN[1:4]),
        (["registry"], PLAIN[5:]),
    ],
)
def test_a_pattern_is_a_file_a_folder_or_a_glob_and_takes_all_but_what_coregov_writes(patterns, paths):
    assert [file.path for file in tree_of(patterns).pick(patterns)] == paths


@pytest.mark.parametrize(
    ("pattern", "paths"),
    [
        ("app", ["app/main", "hop", *PLAIN[1:4]]),
        ("loop/a", ["loop/a", "loop/b"]),
        ("out", ["out/absolute", "out/up"]),
        ("library", ["library"]),
        ("pkg/**/*.txt", [*PLAIN[1:4], "pkg/more", "pkg/own.txt"]),
        ("pkg/**/*.md", ["pkg/own.md"]),
    ],
)
def test_a_link_brings_in_what_it_leads_to_or_through(pattern, paths):
    tree = tree_of([pattern], links=True)
    assert [file.path for file in tree.pick([pattern])] == paths
    assert not [place for place in tree.reach([pattern]) if place.startswith(("/", ".."))]


def test_every_pattern_has_to_match_a_committed_file():
    assert tree_of(["lib", "absent"]).pick(["lib", "absent"]).path == "absent"
    assert subjects.subjects_at(prepared(False).repo, None, lanes("lib"))["sums"].code == "bad-subject"


def test_git_is_asked_for_the_folders_that_hold_the_patterns_or_else_for_everything():
    assert subjects.folders_of(["b/c/*.py", "./a/", "b/c/d?"]) == ["a", "b/c"]
    for patterns in (["a", "."], ["a", "*.py"], map(str, range(1000))):
        assert subjects.folders_of(patterns) == []


def test_the_digest_binds_each_file_and_each_command():
    file = File("100644", "c" * 40, "a")
    edits = ({}, {"mode": "100755"}, {"oid": "d" * 40}, {"path": "b"})
    digests = [subjects.digest_of([file._replace(**edit)], ()) for edit in edits]
    digests += [subjects.digest_of([file], *rest) for rest in ((["x"],), ((), ["x"]), ((), (), "x"))]
    assert len(set(digests)) == 7


def test_a_lane_has_no_present_subject_while_a_file_of_its_own_is_changed():
    tiny = Tiny({"app/main": Link("../lib"), "lib/a": "1", "lib/b": "1", "other": "1", "module/a": ""})
    repo, both = tiny.repo, lanes("app") | {"words": Lane("most", ("other",))}
    committed = subjects.subjects_at(repo, tiny.first, both)
    tiny.write({"lib/new": ""})
    assert subjects.present_subjects(repo, tiny.first, both) == committed
    tiny.stage({"lib/a": "22"})
    assert subjects.subjects_at(repo, subjects.INDEX, both)["sums"] != committed["sums"]
    assert subjects.present_subjects(repo, tiny.first, both)["sums"].message.endswith("in lib/a")
    tiny.write({"lib/b": "22"})
    present = subjects.present_subjects(repo, tiny.first, both)
    assert (present["sums"].path, present["words"]) == ("lib/a", committed["words"])
    assert present["sums"].message.endswith("in lib/a and 1 more")


def test_an_edit_inside_a_submodule_leaves_the_lane_with_no_subject():
    tiny = Tiny({"a": "text"})
    tiny.git("clone", "--quiet", ".", "module")
    tiny.submodule("module", tiny.first)
    head = tiny.commit()
    assert isinstance(subjects.present_subjects(tiny.repo, head, lanes("module"))["sums"], str)
    tiny.write({"module/a": "other"})
    assert subjects.present_subjects(tiny.repo, head, lanes("module"))["sums"].path == "module"
    assert subjects.stray_files(tiny.repo, ["module"]).path == "module"


def test_a_new_file_is_stray_unless_it_cannot_be_code():
    tiny = Tiny({"lib/tracked.pub": "1"})

    def stray():
        found = subjects.stray_files(tiny.repo, ["lib"], [tiny.top / "lib/results"])
        return found and found.path

    tiny.write(dict.fromkeys(["lib/key.pub", "lib/__pycache__/a.pyc", "lib/results", "elsewhere"], ""))
    assert stray() is None
    tiny.write({"lib/z.py": ""})
    assert stray() == "lib/z.py"
    tiny.write({"lib/tracked.pub": "22"})
    assert stray() == "lib/tracked.pub"


def test_an_ignored_file_is_stray_on_request_even_behind_a_link():
    tiny = Tiny({".gitignore": "*.bin", "app/data": Link("../data"), "data/a": ""})
    tiny.write({"app/own.bin": ""})
    assert subjects.stray_files(tiny.repo, ["app"]) is None
    assert subjects.stray_files(tiny.repo, ["app"], strict=True).path == "app/own.bin"
    tiny.write({"app/own.bin": None, "data/weights.bin": ""})
    assert subjects.stray_files(tiny.repo, ["app"], strict=True).path == "data/weights.bin"


def test_a_new_file_behind_a_link_is_stray_only_where_ignored_ones_are():
    tiny = Tiny({"app/data": Link("../data"), "data/a": ""})
    tiny.write({"data/new": ""})
    assert subjects.stray_files(tiny.repo, ["app"]) is None
    assert subjects.stray_files(tiny.repo, ["app"], strict=True).path == "data/new"


def test_the_checksums_of_an_artifact_and_the_harness_are_part_of_the_subject():
    tiny, own = Tiny({"lib/a": "1"}), lanes("lib", artifacts=("weights/",))
    assert "coregov checksum" in subjects.subjects_at(tiny.repo, tiny.first, own)["sums"].hint
    assert "coregov checksum" not in subjects.subjects_at(tiny.repo, tiny.first, lanes("absent"))["sums"].hint
    commits = [tiny.commit({"weights.sha256": text}) for text in "12"]
    found = [subjects.subjects_at(tiny.repo, commit, own)["sums"] for commit in commits]
    harnessed = lanes("lib", artifacts=("weights/",), harness=("tool",))
    assert len({*found, subjects.subjects_at(tiny.repo, commits[1], harnessed)["sums"]}) == 3


def test_the_files_of_an_artifact_are_not_stray_but_those_beside_it_are():
    tiny = Tiny({"lib/a": ""})
    tiny.write({"lib/weights/a": "", "lib/one": ""})
    assert subjects.stray_files(tiny.repo, ["lib"], artifacts=["lib/weights/", "lib/one"]) is None
    tiny.write({"lib/weights.py": ""})
    assert (
        subjects.stray_files(tiny.repo, ["lib"], artifacts=["lib/weights", "lib/one"]).path
        == "lib/weights.py"
    )


def test_a_large_ignored_file_of_the_subject_draws_a_warning_unless_it_is_an_artifact_or_installed():
    tiny, large = Tiny({".gitignore": "*.bin", "lib/a": ""}), bytes(1 << 20)
    lane = Lane("most", ("lib",), artifacts=("lib/listed.bin",))
    tiny.write(dict.fromkeys(["lib/listed.bin", "lib/node_modules/a.bin", "other.bin", "lib/new"], large))
    tiny.write({"lib/small.bin": large[1:], "lib/broken.bin": Link("nowhere")})
    assert subjects.large_ignored(tiny.repo, lane) is None
    tiny.write({"lib/weights.bin": large})
    found = subjects.large_ignored(tiny.repo, lane)
    assert (found.code, found.path, found.severity) == ("unlisted-artifact", "lib/weights.bin", "warning")


@pytest.mark.parametrize(
    ("on_disk", "is_stray"), [("weights", False), ("other", True), (None, False)], ids=str
)
def test_a_strict_look_takes_lfs_content_for_its_pointer(on_disk, is_stray):
    digest = hashlib.sha256(b"weights").hexdigest()
    tiny = Tiny({"app/big": f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 7\n"})
    if on_disk:
        (tiny.top / "app/big").write_text(on_disk)
    assert bool(subjects.stray_files(tiny.repo, ["app"], strict=True)) == is_stray


@pytest.mark.parametrize(
    ("entries", "holds"),
    [
        ([("100644", "zz", "blob")], True),
        ([("100644", "zz", "blob"), ("40000", "src", "tree")], False),
        ([("100644", "zz", "blob"), ("100644", "src/app/json.py", "blob")], False),
        ([("100644", "zz", "blob"), ("100644", "src/app/main.py", "blob")], False),
        ([("100644", "zz", "blob"), ("120000", "src", "blob")], False),
        ([("100644", "zz/../src/app/json.py", "blob")], False),
    ],
)
def test_a_commit_whose_tree_hides_files_from_a_lookup_ships_no_subject(entries, holds):
    tiny, lanes = Tiny({"src/app/main.py": "", "other/app/json.py": "more"}), {"": Lane("bar", ("src/app",))}
    ids = {"blob": tiny.blob("other"), "tree": tiny.git("rev-parse", "HEAD:other")}
    commit = with_entries(tiny, *((mode, name, ids[kind]) for mode, name, kind in entries))
    found = subjects.shipped_at(tiny.repo, commit, lanes)[""]
    assert (
        found == subjects.subjects_at(tiny.repo, tiny.first, lanes)[""]
        if holds
        else "malformed" in found.message
    )


@pytest.mark.parametrize(("name", "artifacts", "is_stray"), [("a.pub", [], True), ("w/a", ["app/w"], False)])
def test_a_strict_look_finds_a_file_that_the_checkout_converted(name, artifacts, is_stray):
    tiny = Tiny({f"app/{name}": "a\n", ".gitattributes": "app/** text eol=crlf\n"})
    tiny.write({f"app/{name}": None})
    tiny.git("checkout", "--", "app")
    assert subjects.stray_files(tiny.repo, ["app"], artifacts=artifacts) is None
    assert bool(subjects.stray_files(tiny.repo, ["app"], strict=True, artifacts=artifacts)) == is_stray


@pytest.mark.parametrize(
    ("pattern", "module", "counts"),
    [
        ("app/*.py", "app/fractions", True),
        ("app/ma*.py", "app/main", True),
        ("app/ma*.py", "app/other", False),
        ("app/*.py", "application", False),
        ("app/main.py", "app/main.py.d", False),
        ("app/main.py", "app/main", False),
        ("linked/", "vendor/ext", True),
        ("linked/", "vendor/e", False),
        ("linked/", "linkedin", False),
        ("through/*.py", "lib/ext", True),
        ("through/*.py", "deep", True),
        ("through/*.py", "lib", True),
        ("through/*.py", "library", False),
        ("through/own*.py", "lib/ext", False),
    ],
)
def test_a_submodule_counts_if_a_link_or_a_glob_could_reach_into_it(pattern, module, counts):
    links = {"linked/a.py": "../vendor/ext/a.py", "through/lib": "../lib", "through/in": "../deep/er"}
    tiny = Tiny({"app/main.py": "", "through/own.py": ""} | {name: Link(to) for name, to in links.items()})
    lanes = {"": Lane("any", (pattern,))}
    tiny.submodule(module)
    before, after = (subjects.subjects_at(tiny.repo, each, lanes)[""] for each in (tiny.first, tiny.commit()))
    assert isinstance(after, str) and (before != after) is counts


@pytest.mark.parametrize(
    ("links", "pattern", "counts"),
    [
        ({"app/one": "../hop", "hop": "lib"}, "app/*.py", True),
        ({"app/one": "../hop", "hop/two": "../lib"}, "app/*.py", True),
        ({"app/one": "../hop/lib", "hop": "."}, "app/*.py", True),
        ({"app/one": ".."}, "app/*.py", True),
        ({"app/one": "../hop", "hop": "lib"}, "app/ma*.py", False),
        ({"app/one": "../hop", "hop/two": "../app/main.py"}, "app/*.py", False),
        ({"app/notes": "../hop", "hop": "app/main.py", "other": "lib"}, "app/ma*", False),
        ({"app/one": "../app/main.py", "other": "lib"}, "app/*.py", False),
        ({"app/one.py": "./../hop/../x.py", "hop": "lib/deep"}, "app", True),
        ({"app/one.py": "../hop/er/../../x.py", "hop": "lib/deep"}, "app", True),
        ({"app/one.py": "../lib/../app/main.py"}, "app", True),
        ({"app/one.py": "./../app/main.py"}, "app", False),
        ({"app/one.py": "../hop/main.py", "hop": "app"}, "app", False),
    ],
)
def test_a_file_counts_however_many_links_lead_to_it(links, pattern, counts):
    tiny = Tiny({"app/main.py": "", "lib/deep/a.txt": ""} | {name: Link(to) for name, to in links.items()})
    commits = tiny.first, tiny.commit({"lib/x.py": "CHEAT = True"})
    before, after = (subjects.subjects_at(tiny.repo, each, lanes(pattern))["sums"] for each in commits)
    assert isinstance(after, str) and (before != after) is counts


@pytest.mark.parametrize("is_link", [False, True], ids=["a repository", "a link"])
@pytest.mark.parametrize(("pattern", "is_stray"), [("app/*.py", True), ("app/ma*.py", False)])
def test_a_strict_look_finds_a_new_folder_that_git_does_not_enter(is_link, pattern, is_stray):
    tiny = Tiny({"app/main.py": "", "lib/x.py": ""})
    tiny.write({"app/notes.txt": ""})
    assert subjects.stray_files(tiny.repo, [pattern], strict=True) is None
    if is_link:
        tiny.write({"app/new": Link("../lib")})
    else:
        tiny.write({"app/new/x.py": ""})
        tiny.git("init", "--quiet", "--template=", "app/new")
    assert bool(subjects.stray_files(tiny.repo, [pattern, "lib"], strict=True)) is is_stray
    assert subjects.stray_files(tiny.repo, [pattern]) is None


def test_a_link_back_out_of_a_submodule_could_lead_anywhere_and_one_to_a_file_leads_no_further():
    links = {"app/one": "../hop", "hop/two": "../lib/a.txt", "back/x": "../module/link/../../lib/a.txt"}
    tiny = Tiny(
        {"app/main.py": "", "lib/a.txt": "", "other": ""} | {name: Link(to) for name, to in links.items()}
    )
    tiny.submodule("module")
    tree = SubjectTree(tiny.repo, tiny.commit(), ["."])
    assert [file.path for file in tree.pick(["app/*.py"])] == ["app/main.py"]
    assert "other" in [file.path for file in tree.pick(["back"])]
