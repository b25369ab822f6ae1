"""Kinds of bug that use up the stack or the heap."""

import struct

from .program import Program


def recursion(p: Program) -> None:
    p.fails_without_asan()
    p.declare("unsigned char child[8], alias[8];", "void walk_value(unsigned id, int depth);")
    frame = "volatile char scratch[%d];\nscratch[0] = id;\n%s\nsink += scratch[0];"
    p.function("void walk_item(unsigned id, int depth)",
               frame % (200, "walk_value(child[id], depth + 1);"))
    p.function("void walk_list(unsigned id, int depth)", frame % (90, "walk_item(id, depth);"))
    p.function("void walk_value(unsigned id, int depth)",
               "if (!id || (FIXED1 && depth > 16))\n    return;",
               frame % (40, "walk_list(id, depth);"))
    p.function("void resolve(unsigned id, int depth)",
               "if (!id || (FIXED2 && depth > 16))\n    return;",
               frame % (300, "resolve(alias[id], depth + 1);"))
    chain = "for (unsigned i = 1; i < 8; i++)\n    %s[i] = i < 7 ? i + 1 : p[0] %% 8;"
    nest, name = p.command("nest", chain % "child"), p.command("set_aliases", chain % "alias")
    walks = p.users(**{f"show_{entry}": f"walk_{entry}(p[0] % 8, 0);\nsink++;"
                       for entry in ("value", "list", "item")})
    lookups = p.users(expand="resolve(p[0] % 8, 0);\nsink++;", find="resolve(1, 0);\nsink--;")
    p.passes(lambda: nest(0), walks)
    p.passes(lambda: name(0), lookups)
    p.fault(1, lambda: nest(p.number(1, 7)), walks)
    p.fault(2, lambda: name(p.number(1, 7)), lookups)
    p.failure = "stack-overflow|SEGV"


def endless_growth(p: Program) -> None:
    p.declare("struct page { struct page *next; };")
    p.variable("struct page *", "pages")
    p.function("void append(size_t size)", "struct page *page = (struct page *)allocate(size);",
               "memset(page, 1, size);", "page->next = pages;", "pages = page;")
    p.function("void flush(void)", "while (pages) {", "    struct page *next = pages->next;",
               "    release(pages);", "    pages = next;", "}")
    tile = p.command("tile", "if (FIXED1 && !p[1])\n    return;",
                     "for (volatile unsigned at = 0; at < p[0]; at += p[1]) {",
                     "    append(30000 + 64 * p[0]);", "    append(20000);", "}", "flush();",
                     when="len >= 2")
    repeat = p.command("repeat", "unsigned times = U32(p);",
                       "if (FIXED2 && times > 64)\n    return;", "while (times--)",
                       "    append(50000);", "flush();", when="len >= 4")
    p.passes(lambda: tile(p.number(1, 40), p.number(4, 20)))
    p.passes(lambda: repeat(struct.pack("<I", p.number(0, 9))))
    p.fault(1, lambda: tile(p.number(1, 200), 0))
    p.fault(2, lambda: repeat(struct.pack("<I", p.number(2**20, 2**31))))
    p.failure = "rss limit exhausted"


def leak(p: Program) -> None:
    p.variable("char *", "title")
    p.function("char *duplicate(bytes p, unsigned len)", "char *text = (char *)allocate(len + 1);",
               "memcpy(text, p, len);", "sink += strlen(text);", "return text;")
    p.function("void parse_key(bytes p, unsigned len)", "char *volatile key = duplicate(p, len);",
               "if (key[0] == '#') {", "    if (FIXED1)", "        release(key);", "    return;",
               "}", "sink += key[0];", "release(key);")
    keys = p.users(read_option="parse_key(p, len);\nsink++;",
                   read_section="parse_key(p, len / 2);\nsink--;",
                   read_import="parse_key(p, len < 3 ? len : 3);\nsink += 2;")
    title = p.command("set_title", "if (FIXED2)", "    release(title);",
                      "title = duplicate(p, len);")
    clear = p.command("clear_title", "release(title);", "title = NULL;")
    # A copy of the lost pointer in a dead frame or a register would hide the leak.
    p.headers.append("sanitizer/lsan_interface.h")
    p.function("const char *__lsan_default_options(void)",
               'return "use_stacks=0:use_registers=0";')
    p.passes(lambda: p.rng.choice(keys)(p.text(2, 12)) + title(p.text(1, 12)) + clear())
    p.fault(1, lambda: p.rng.choice(keys)(b"#", p.text(2, 12)))
    p.fault(2, lambda: title(p.text(1, 12)) + title(p.text(1, 12)))
    p.failure = "detected memory leaks"
