"""A program as a kind of bug writes it: commands, variables, and the inputs that show each bug.

An input is a run of records: a command's letter, a length byte, and that many bytes. A kind has one
or two sites. Its C text says FIXED1 or FIXED2 where a site's fix goes. That becomes `FIX == N` if
the bug is planted, and true if it is not.
"""

import random
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass

ROUTES = ("direct", "wrapper", "field", "container", "pointer")
READERS = ("fread", "read", "getc", "mmap", "fscanf", "ifstream")
LETTERS = b"abcdefghijklmopqrsuvwxyz"  # without those that make an escape after a backslash
INPUTS_PER_BUG, PASSING = 6, 12


@dataclass
class Spelling:
    """All that should not matter to the groups."""
    compiler: str
    level: int
    cxx: bool
    asan: bool
    route: str
    reader: str
    inlining: bool
    many_users: bool
    passing: bool

    @staticmethod
    def draw(rng: random.Random) -> "Spelling":
        cxx = rng.random() < 0.4
        return Spelling(
            compiler=rng.choice(("gcc", "clang")), level=rng.randint(0, 2), cxx=cxx, asan=True,
            route=rng.choice(ROUTES), reader=rng.choice(READERS if cxx else READERS[:-1]),
            inlining=rng.random() < 0.3, many_users=rng.random() < 0.75, passing=rng.random() < 0.5)

    def __str__(self) -> str:
        return " ".join([
            self.compiler, f"-O{self.level}", "C++" if self.cxx else "C",
            "asan" if self.asan else "plain", self.route, self.reader,
            "inlining" if self.inlining else "noinline",
            "many-users" if self.many_users else "one-user",
            "passing" if self.passing else "no-passing"])


@dataclass(frozen=True)
class Command:
    """A function of the program. Calling this gives the record that runs it."""
    name: str
    letter: str
    when: str

    def __call__(self, *fields: int | bytes) -> bytes:
        body = b"".join(bytes([field]) if isinstance(field, int) else field for field in fields)
        return self.letter.encode() + bytes([len(body)]) + body


@dataclass(frozen=True)
class Recipe:
    """Makes some records, which a record for one of `users` follows."""
    start: Callable[[], bytes]
    users: Sequence[Command]


class Program:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.spelling = Spelling.draw(self.rng)
        self.headers: list[str] = []
        self.parts: list[str] = []
        self.setup: list[str] = []
        self.commands: list[Command] = []
        self.faults: dict[int, Recipe] = {}
        self.valid: list[Recipe] = []
        self.failure = ""  # a pattern for what a failing run prints, or for its signal's name
        self.note = self.command("note", "for (unsigned i = 0; i < len; i++)\n    sink += p[i];")

    def number(self, low: int, high: int) -> int:
        return self.rng.randint(low, high)

    def text(self, shortest: int, longest: int) -> bytes:
        return bytes(self.rng.choices(LETTERS, k=self.number(shortest, longest)))

    def needs_cxx(self, *headers: str) -> None:
        self.spelling.cxx = True
        self.headers += headers

    def fails_without_asan(self) -> None:
        self.spelling.asan = self.rng.random() < 0.6

    def declare(self, *lines: str) -> None:
        self.parts.append("\n".join(lines))

    def function(self, head: str, *lines: str) -> None:
        body = "\n".join(lines).replace("\n", "\n    ")
        self.declare(f"FUNCTION {head}", "{", f"    {body}", "}")

    def command(self, name: str, *lines: str, when: str = "") -> Command:
        """A function of a record's bytes, `p` and `len`. It is called only if `when` holds."""
        self.function(f"void {name}(bytes p, unsigned len)", *lines)
        self.commands.append(Command(name, string.ascii_letters[len(self.commands)], when))
        return self.commands[-1]

    def users(self, when: str = "", **bodies: str) -> list[Command]:
        """All of these commands or one, as the spelling says."""
        names = list(bodies) if self.spelling.many_users else [self.rng.choice(list(bodies))]
        return [self.command(name, bodies[name], when=when) for name in names]

    def variable(self, of_type: str, name: str) -> None:
        """A variable that starts as zero, and is reached by the spelling's route."""
        route, kind = self.spelling.route, f"{name}_type"
        self.declare(f"typedef {of_type} {kind};")
        if route == "direct":
            self.declare(f"{kind} {name};")
        elif route == "field":
            self.declare(f"struct {name}_state {{ long uses; {kind} held; }} *{name}_owner;",
                         f"#define {name} ({name}_owner->held)")
            self.setup.append(f"{name}_owner = NEW(struct {name}_state);")
        elif route == "container" and self.spelling.cxx:
            self.headers.append("vector")
            # Never destroyed, or what it points to would be reported as leaked.
            self.declare(f"std::vector<{kind}> &{name}_list = *new std::vector<{kind}>(3);",
                         f"#define {name} ({name}_list.back())")
        elif route == "container":
            self.declare(f"{kind} *{name}_list;", f"unsigned {name}_top = 2;",
                         f"#define {name} ({name}_list[{name}_top])")
            self.setup.append(f"{name}_list = ({kind} *)allocate(3 * sizeof({kind}));")
        else:
            self.declare(f"{kind} {name}_held;")
            self.function(f"{kind} *{name}_place(void)", f"return &{name}_held;")
            if route == "pointer":
                self.declare(f"{kind} *(*{name}_hook)(void) = {name}_place;")
            self.declare(f"#define {name} (*{name}_{'hook' if route == 'pointer' else 'place'}())")

    def fault(self, site: int, start: Callable[[], bytes], users: Sequence[Command] = ()) -> None:
        self.faults[site] = Recipe(start, users)

    def passes(self, start: Callable[[], bytes], users: Sequence[Command] = ()) -> None:
        """Records that do no harm, after and before any others that do none."""
        self.valid.append(Recipe(start, users))

    def plant(self) -> None:
        """Keeps both of two sites as bugs, or now and then one."""
        if len(self.faults) == 2 and self.rng.random() < 0.25:
            del self.faults[self.number(1, 2)]

    def follow(self, recipe: Recipe, turn: int) -> bytes:
        records = recipe.start() + self.note(self.text(1, 6)) * self.number(0, 1)
        if recipe.users:
            records += recipe.users[turn % len(recipe.users)](self.number(1, 7))
        return records

    def harmless(self, fewest: int) -> bytes:
        recipes = self.rng.choices(self.valid, k=self.number(fewest, 3))
        return self.note(self.text(2, 8)) + b"".join(
            self.follow(recipe, self.number(0, 11)) for recipe in recipes)

    def crashing_inputs(self) -> list[tuple[int, bytes]]:
        inputs = [(site, self.harmless(0) + self.follow(recipe, turn))
                  for site, recipe in self.faults.items() for turn in range(INPUTS_PER_BUG)]
        self.rng.shuffle(inputs)
        return inputs

    def passing_inputs(self) -> list[bytes]:
        return [self.harmless(2) for _ in range(PASSING)]
