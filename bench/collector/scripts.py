"""Writes scripts that work for a while, and then meet one of the interpreter's bugs."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

MILLIONS = (12, 85)  # of instructions that a script's work takes, at a depth of 1
PRELUDE = """\
(set kept (range {kept}))
(set i 0)
(while (< i {kept}) (put kept i (concat "item" i)) (set i (+ i 1)))
(set names (table))
(set down (fn (n) (if n (+ 1 (down (- n 1))) 0)))
(set adder (fn (n) (fn (m) (+ n m))))"""
# The body of a loop over i, and about how many instructions a round takes under ASan.
WORK = (
    ('(put kept (% i (length kept)) (concat "item" i))', 9000),
    ('(put names (concat "key" (% i 13)) (range (% i 7)))', 16000),
    ("(set sum ((adder i) (down 3)))", 23000),
    ('(set line (join (range 5) ", "))', 38000),
    ('(each (range 4) (fn (n) (has names n)))', 44000),
    ('(set sum (peek (seek (cursor (range 6)) (% i 6))))', 10000),
    ('(send (put (table) "size" length) "size")', 8000),
    ("(times 3 (fn (n) (set sum (+ n i))))", 18000),
)
CALLERS = ("{}", "{}", "((fn () {}))", "(each (range 1) (fn (unused) {}))",
           '(send (put (table) "run" (fn (self) {})) "run")',
           "(visit (cursor kept) (fn (unused) {}))", "((bind (fn (unused) ((fn () {}))) 1))")
STRING_USES = ("(print {})", "(length {})", '(concat {} "!")', '(concat "!" {})',
               "(put names {} 1)", '(split {} "")', "(join kept {})")
LOOKUPS = ('(get {} "colour")', '(has {} "colour")', "(get {} 7)")


@dataclass(frozen=True)
class Trigger:
    """Any amount of work may lie between the two parts."""
    setup: str
    crash: str


def split_result(chance: Random) -> Trigger:
    return Trigger(f'(set words (join (range {chance.randint(34, 90)}) " "))', '(split words " ")')


def map_result(chance: Random) -> Trigger:
    function = chance.choice(("adder", "range", '(fn (n) (concat n "th"))', "(fn (n) (down 2))"))
    return Trigger(f"(set numbers (range {chance.randint(34, 90)}))", f"(map numbers {function})")


def join_separator(chance: Random) -> Trigger:
    return Trigger(f"(set numbers (range {chance.randint(34, 90)}))",
                   f"(join numbers {chance.randrange(1000)})")


def enumerate_label(chance: Random) -> Trigger:
    """A round makes an odd number of objects, so that some collection falls after a label."""
    use = chance.choice(STRING_USES[:5]).format("(get (get (enumerate one) 0) 0)")
    return Trigger("(set one (range 1))",
                   f"(do (set j 0) (while (< j 200) {use} (if (% j 3) 0 (table)) (set j (+ j 1))))")


def forgotten_prototype(chance: Random) -> Trigger:
    use = chance.choice((*LOOKUPS, '(send {} "size")')).format("child")
    return Trigger('(set child (inherit (put (table) "size" length)))', use)


def forgotten_argument(chance: Random) -> Trigger:
    argument, uses = chance.choice((
        ('(concat "bound" 1)', STRING_USES),
        ("(range 3)", ("(length {})", "(push {} 1)", "(get {} 1)", "(each {} print)",
                       '(join {} "-")', "(cursor {})")),
        ("(table)", (*LOOKUPS, '(put {} "colour" 1)')),
        ("(adder 1)", ("({} 2)", "(times 2 {})"))))
    function = chance.choice((f"(fn (x) {chance.choice(uses).format('x')})",
                              "(fn (x) (down 3) (put kept 0 x) (down 9) (join (range 40) \"\"))"))
    return Trigger(f"(set later (bind {function} {argument}))", "(later)")


def moved_stack(chance: Random) -> Trigger:
    return Trigger(f"(set deep (fn (n) (down {chance.randint(40, 150)})))",
                   f"(times {chance.randint(2, 5)} deep)")


def moved_items(chance: Random) -> Trigger:
    return Trigger(f"(set queue (range {chance.choice((3, 4, 7, 8, 14, 30))}))",
                   "(each queue (fn (n) (push queue n)))")


def stored_position(chance: Random) -> Trigger:
    size = chance.choice((4, 8, 16, 32))
    return Trigger(f"(set place (seek (cursor (range {size})) {size + chance.randrange(2)}))",
                   chance.choice(("(peek place)", "(poke place 1)", "(visit place adder)")))


def confused_prototype(chance: Random) -> Trigger:
    parent = chance.choice(('"abc"', '"a longer piece of text"', "(range 3)", "(adder 1)"))
    return Trigger(f"(set parent {parent}) (set child (inherit parent))",
                   chance.choice(LOOKUPS).format("child"))


def missing_method(chance: Random) -> Trigger:
    return Trigger('(set thing (put (table) "size" length))',
                   f'(send thing "{chance.choice(("Size", "area", "siz"))}")')


TRIGGERS: dict[str, Callable[[Random], Trigger]] = {
    "B01": split_result, "B02": map_result, "B03": join_separator, "B04": enumerate_label,
    "B05": forgotten_prototype, "B06": forgotten_argument, "B07": moved_stack, "B08": moved_items,
    "B09": stored_position, "B10": confused_prototype, "B11": missing_method}


def work(chance: Random, instructions: float) -> list[str]:
    """Two loops, which make enough objects for a collection however little is asked."""
    return [f"(set i 0) (while (< i {max(20, round(instructions / 2 / cost))}) {body} "
            "(set i (+ i 1)))" for body, cost in chance.sample(WORK, 2)]


def script(seed: int, bug: str | None, depth: float = 1) -> str:
    """With no bug it passes. `depth` multiplies the rounds of its loops, and changes no more."""
    chance = Random(seed)
    low, high = MILLIONS
    instructions = depth * 1e6 * low * (high / low) ** chance.random()
    trigger = TRIGGERS[bug](chance) if bug else Trigger("", "(print (length kept))")
    between = chance.choice((0, 0, 0.5, 0.95))  # the share of the work that follows the setup
    return "\n".join((
        PRELUDE.format(kept=chance.randint(40, 120)), *work(chance, instructions * (1 - between)),
        trigger.setup, *work(chance, instructions * between),
        chance.choice(CALLERS).format(trigger.crash), ""))
