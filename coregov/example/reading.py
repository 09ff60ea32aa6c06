"""From text to a graph of amounts. Whatever isn't understood in full is refused, never skipped."""


class Refusal(Exception):
    """`kind` is what was missing: `skill`, `knowledge` or `ambiguity`."""

    def __init__(self, kind: str, reason: str) -> None:
        super().__init__(reason)
        self.kind = kind
        self.reason = reason


class Node:
    """A `quantity` of the text or a `constant` of the pack, with its `name`; or an operation on `inputs`."""

    def __init__(self, kind: str, *inputs: "Node", name: str = "") -> None:
        self.kind = kind
        self.inputs = inputs
        self.name = name


# In a pattern, P and Q are people, U is the thing counted, N a number, and `a|b` either word.
_GAINS = "buys|finds|gets|receives|wins|collects"
_GIVES = "gives|hands|passes"
STATEMENTS = (
    ("P has|owns|holds N U", "start"),
    (f"P {_GAINS} N U", "add"),
    (f"P {_GAINS} N more U", "add"),
    ("P loses|sells|drops|uses|donates N U", "subtract"),
    (f"P {_GIVES} Q N U", "transfer"),
    (f"P {_GIVES} N U to Q", "transfer"),
    ("P ends up with N times as many U as before", "multiply"),
    ("P doubles the pile of U", "double"),
    ("P splits|divides|sorts the U into N equal piles and keeps one", "divide"),
)
QUESTIONS = (
    ("How many U does P have", "amount"),
    ("How many U does P have now|left", "amount"),
    ("How many U does P have in the end", "amount"),
    ("How many U do P and Q have altogether|together", "add"),
    ("How many more U does P have than Q", "subtract"),
)
_PRONOUNS = frozenset(("He", "She", "It", "They", "We", "You", "I", "Someone", "Nobody", "Everyone"))

Sentence = tuple[str, dict[str, str]]


def _fits(slot: str, word: str) -> bool:
    if slot in ("P", "Q"):
        return word.isalpha() and word.istitle()
    if slot == "U":
        return word.isalpha() and word.islower() and word.endswith("s")
    if slot == "N":
        first, *groups = word.split(",")
        digits = word.replace(",", "")
        return digits.isascii() and digits.isdigit() and bool(first) and all(len(g) == 3 for g in groups)
    return word in slot.split("|")


def understand(words: list[str], patterns: tuple[tuple[str, str], ...]) -> Sentence:
    """A sentence's meaning, and the words in its slots."""
    for pattern, meaning in patterns:
        slots = pattern.split()
        if len(slots) == len(words) and all(map(_fits, slots, words)):
            found = dict(zip(slots, words, strict=True))
            if found["P"] in _PRONOUNS or found.get("Q") in (*_PRONOUNS, found["P"]):
                raise Refusal("ambiguity", f"it isn't clear who is meant in: {' '.join(words)}")
            return meaning, found
    raise Refusal("skill", f"no rule reads the sentence: {' '.join(words)}")


def sentences(text: str) -> list[list[str]]:
    found: list[list[str]] = [[]]
    for word in text.split():
        found[-1].append(word.rstrip(".?"))
        if word[-1] in ".?":
            found.append([])
    return [words for words in found if words]


def read(text: str) -> tuple[list[Sentence], Sentence]:
    """What happens, in order, and what is asked."""
    if not text.strip().endswith("?"):
        raise Refusal("skill", "the text doesn't end with a question")
    *story, question = sentences(text)
    return [understand(words, STATEMENTS) for words in story], understand(question, QUESTIONS)


def graph(story: list[Sentence], question: Sentence) -> Node:
    """The amount that is asked for, as operations on the quantities of the text."""
    asked, subject = question
    amounts: dict[str, Node] = {}
    unknown = Node("unknown")
    for meaning, slots in story:
        if slots["U"] != subject["U"]:
            continue
        who = slots["P"]
        operand = Node("constant", name="two") if meaning == "double" else Node("quantity", name=slots["N"])
        if meaning == "start":
            if who in amounts:
                raise Refusal("ambiguity", f"what {who} has is stated after it was already spoken of")
            amounts[who] = operand
            continue
        operation = {"transfer": "subtract", "double": "multiply"}.get(meaning, meaning)
        amounts[who] = Node(operation, amounts.get(who, unknown), operand)
        if meaning == "transfer":
            amounts[slots["Q"]] = Node("add", amounts.get(slots["Q"], unknown), operand)
    first = amounts.get(subject["P"], unknown)
    return first if asked == "amount" else Node(asked, first, amounts.get(subject["Q"], unknown))
