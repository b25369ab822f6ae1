"""Kinds of bug in which a number or a result is not checked."""

import struct

from .program import Program

OVERFLOW = "buffer-overflow"


def stored_index(p: Program) -> None:
    p.declare("int *counters;", "long *totals;")
    p.setup += ["counters = (int *)allocate(8 * sizeof(int));",
                "totals = (long *)allocate(6 * sizeof(long));"]
    p.variable("unsigned", "slot")
    p.variable("int", "row")
    choose = p.command("choose_slot", "if (!FIXED1 || p[0] < 8)", "    slot = p[0];")
    move = p.command("choose_row", "if (!FIXED2 || p[0] / 2 < 6)", "    row = p[0] / 2;")
    slots = p.users(increase="counters[slot] += p[0];", reset="counters[slot] = 0;",
                    dump="sink += counters[slot];")
    rows = p.users(add_up="totals[row] += len;", negate="totals[row] = -totals[row];",
                   compare="sink += totals[row] > p[0];")
    p.passes(lambda: choose(p.number(0, 7)), slots)
    p.passes(lambda: move(p.number(0, 11)), rows)
    p.fault(1, lambda: choose(p.number(8, 11)), slots)
    p.fault(2, lambda: move(p.number(12, 15)), rows)
    p.failure = OVERFLOW


def stored_length(p: Program) -> None:
    p.declare("unsigned char *line, copy[256];")
    p.setup.append("line = (unsigned char *)allocate(32);")
    p.variable("size_t", "width")
    resize = p.command("set_width", "if (!FIXED1 || p[0] <= 32)", "    width = p[0];")
    users = p.users(blank="memset(line, p[0], width);", save="memcpy(copy, line, width);",
                    total="for (size_t i = 0; i < width; i++)\n    sink += line[i];")
    p.passes(lambda: resize(p.number(1, 32)), users)
    p.fault(1, lambda: resize(p.number(33, 120)), users)
    p.failure = OVERFLOW


def one_copy(p: Program) -> None:
    if p.number(0, 1):
        p.declare("char author[24], title[40];")
    else:
        p.declare("char *author, *title;")
        p.setup += ["author = (char *)allocate(24);", "title = (char *)allocate(40);"]
    copy = p.rng.choice(["memcpy(to, from, n);", "while (n--)\n    *to++ = *from++ | 32;"])
    p.function("void store(char *to, bytes from, unsigned n)", copy, "sink++;")
    author = p.command("set_author", "if (!FIXED1 || len <= 24)", "    store(author, p, len);",
                       "sink += author[0];")
    title = p.command("set_title", "if (!FIXED2 || len <= 40)", "    store(title, p, len);",
                      "sink -= title[0];")
    p.passes(lambda: author(p.text(1, 24)))
    p.passes(lambda: title(p.text(1, 40)))
    p.fault(1, lambda: author(p.text(25, 50)))
    p.fault(2, lambda: title(p.text(41, 60)))
    p.failure = OVERFLOW


def one_assertion(p: Program) -> None:
    p.fails_without_asan()
    p.variable("int", "top")
    p.variable("int", "bottom")
    p.function("void make_rows(int first, int last)", "assert(first <= last);",
               "sink += last - first;")
    page = p.command(
        "read_page", "unsigned long origin = U32(p), height = U32(p + 4), band = U32(p + 8);",
        "if (origin >= height)\n    return;", "if (FIXED1 && band < origin)\n    return;",
        "if (FIXED2 && height > INT32_MAX)\n    return;", "top = origin;",
        "bottom = band < height ? band : height;", when="len >= 12")
    users = p.users(draw="make_rows(top, bottom);\nsink++;",
                    measure="make_rows(top, bottom);\nsink += p[0];")

    def header(*ranges: tuple[int, int]) -> bytes:
        return page(struct.pack("<3I", *(p.number(*bounds) for bounds in ranges)))

    p.passes(lambda: header((0, 20), (30, 2000), (30, 99)), users)
    p.fault(1, lambda: header((100, 900), (1000, 2000), (8, 90)), users)
    p.fault(2, lambda: header((0, 20), (2**31, 2**31 + 9999), (0xf0000000, 0xff000000)), users)
    p.failure = "first <= last"


def one_buffer(p: Program) -> None:
    p.variable("unsigned char *", "chunk")
    p.declare("unsigned chunk_size;")
    load = p.command("load", "release(chunk);", "chunk = (unsigned char *)allocate(len);",
                     "memcpy(chunk, p, chunk_size = len);", when="len >= 2")
    table = p.command("read_table", "unsigned count = chunk[0];",
                      "if (FIXED1 && 2 + 2 * count > chunk_size)\n    return;",
                      "for (unsigned i = 0; i < count; i++)",
                      "    sink += U16(chunk + 2 + 2 * i);", when="chunk")
    link = p.command("read_link", "unsigned offset = chunk[1];",
                     "if (FIXED2 && offset + 2 > chunk_size)\n    return;",
                     "sink += U16(chunk + offset);", when="chunk")
    p.passes(lambda: load(p.number(0, 5), p.number(0, 10), p.text(10, 20)), [table, link])
    p.fault(1, lambda: load(p.number(12, 60), p.number(0, 10), p.text(10, 20)), [table])
    p.fault(2, lambda: load(p.number(0, 5), p.number(20, 30), p.text(16, 18)), [link])
    p.failure = OVERFLOW


def declare_lookup(p: Program) -> None:
    p.fails_without_asan()
    p.declare("struct entry { long hits, weight; char name[16]; };", "struct entry *entries[256];")
    p.setup.append("for (int i = 0; i < 8; i++)\n    entries[i] = NEW(struct entry);")
    p.function("struct entry *look_up(unsigned char key)", "return entries[key];")
    p.failure = "SEGV"


def null_in_callers(p: Program) -> None:
    declare_lookup(p)
    test = "struct entry *entry = look_up(p[0]);\nif (%s && !entry)\n    return;"
    visit = p.command("visit", test % "FIXED1", "entry->hits++;")
    weigh = p.command("weigh", test % "FIXED2", "sink += entry->weight;")
    probe = p.command("probe", "struct entry *entry = look_up(p[0]);",
                      "sink += entry ? entry->hits : -1;")
    p.passes(lambda: p.rng.choice([visit, weigh])(p.number(0, 7)) + probe(p.number(0, 20)))
    p.fault(1, lambda: visit(p.number(8, 255)))
    p.fault(2, lambda: weigh(p.number(8, 255)))


def stored_failure(p: Program) -> None:
    declare_lookup(p)
    p.variable("struct entry *", "current")
    p.setup.append("current = entries[0];")
    select = p.command("select_entry", "struct entry *found = look_up(p[0]);",
                       "if (FIXED1 && !found)\n    return;", "current = found;")
    users = p.users(visit="current->hits++;", weigh="sink += current->weight;",
                    initial="current->name[0] = p[0];")
    p.passes(lambda: select(p.number(0, 7)), users)
    p.fault(1, lambda: select(p.number(8, 255)), users)


def sized_array(p: Program, size: str, wrong: str, base: int) -> None:
    """An array whose size in bytes comes out small for counts from a multiple of `base`."""
    p.variable("int *", "items")
    p.declare("unsigned count;")
    make = p.command("make_items", "unsigned wanted = U32(p);",
                     f"if (!wanted || (FIXED1 && {wrong}))\n    return;", size, "release(items);",
                     "items = (int *)allocate(size);", "count = wanted;", when="len >= 4")
    each = "for (unsigned i = 0; i < count; i++)\n    "
    users = p.users("items", fill=each + "items[i] = p[0] + i;", total=each + "sink += items[i];",
                    scale=each + "items[i] *= 3;")
    p.passes(lambda: make(struct.pack("<I", p.number(1, 30))), users)
    p.fault(1, lambda: make(struct.pack("<I", base * p.number(1, 3) + p.number(1, 30))), users)
    p.failure = OVERFLOW


def wrapped_size(p: Program) -> None:
    sized_array(p, "unsigned size = wanted * 4;", "wanted > UINT32_MAX / 4", 2**30)


def cut_size(p: Program) -> None:
    sized_array(p, "uint16_t size = (size_t)wanted * 4;", "wanted > UINT16_MAX / 4", 2**14)


def signed_size(p: Program) -> None:
    p.declare("char *field, copy[64];")
    p.setup.append("field = (char *)allocate(64);")
    p.variable("int", "length")
    resize = p.command("set_length", "int wanted = (int16_t)U16(p);",
                       "if (wanted > 64 || (FIXED1 && wanted < 0))\n    return;",
                       "length = wanted;", when="len >= 2")
    users = p.users(blank="memset(field, p[0], length);", save="memmove(copy, field, length);",
                    total="for (size_t i = 0; i < (size_t)length; i++)\n    sink += field[i];")
    p.passes(lambda: resize(p.number(0, 64), 0), users)
    p.fault(1, lambda: resize(p.number(0, 255), p.number(128, 255)), users)
    p.failure = f"negative-size-param|{OVERFLOW}"


def zero_divisor(p: Program) -> None:
    p.fails_without_asan()
    p.variable("int", "rate")
    p.variable("unsigned", "span")
    p.setup += ["rate = 1;", "span = 1;"]
    rate = p.command("set_rate", "if (!FIXED1 || p[0])", "    rate = p[0];")
    span = p.command("set_span", "if (p[1] < p[0] || (FIXED2 && p[1] == p[0]))\n    return;",
                     "span = p[1] - p[0];", when="len >= 2")
    rates = p.users(duration="sink += 1000 * p[0] / rate;", phase="sink += (p[0] + 77) % rate;",
                    frames="sink += (p[0] + 500L) / (2 * rate);")
    spans = p.users(normalize="sink += 255u * p[0] / span;", wrap="sink += (p[0] + 9u) % span;")
    p.passes(lambda: rate(p.number(1, 200)), rates)
    p.passes(lambda: span(p.number(0, 50), p.number(51, 200)), spans)
    p.fault(1, lambda: rate(0), rates)
    p.fault(2, lambda: span(bytes([p.number(0, 200)]) * 2), spans)
    p.failure = "FPE"


def round_trip(p: Program) -> None:
    p.fails_without_asan()
    p.function("unsigned encode(char *to, bytes from, unsigned n)", "char *at = to;",
               "for (unsigned i = 0; i < n; i++) {", "    int c = from[i];",
               r"    if (c == '\n' || c == '\t' || (FIXED1 && c == '\\'))",
               r"        *at++ = '\\';",
               r"    *at++ = c == '\n' ? 'n' : c == '\t' ? 't' : c;", "}", "return at - to;")
    p.function("unsigned decode(char *to, const char *from, unsigned n)", "char *at = to;",
               "for (unsigned i = 0; i < n; i++) {", "    int c = from[i];",
               r"    if (c == '\\' && i + 1 < n) {", "        c = from[++i];",
               "        if (c == 'n')", r"            c = '\n';",
               "        else if (FIXED2 && c == 't')", r"            c = '\t';", "    }",
               "    *at++ = c;", "}", "return at - to;")
    oracle = p.rng.choice(["assert(n == len && !memcmp(back, p, len));",
                           "if (n != len || memcmp(back, p, len))\n    abort();"])
    check = p.command("check_text", "char coded[512], back[512];",
                      "unsigned n = decode(back, coded, encode(coded, p, len));", oracle)
    p.passes(lambda: check(p.text(1, 8), b"\n" * p.number(0, 1), p.text(1, 8)))
    p.fault(1, lambda: check(p.text(0, 8), b"\\", p.text(1, 8)))
    p.fault(2, lambda: check(p.text(0, 8), b"\t", p.text(1, 8)))
    p.failure = "ABRT"
