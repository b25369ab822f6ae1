"""Kinds of bug in which an object dies while something still points to it."""

from .program import Command, Program

FREED = "heap-use-after-free"
LINK = "struct link { long count, acked, timer; char name[16]; };"


def link_users(p: Program, name: str) -> list[Command]:
    return p.users(name, acknowledge=f"{name}->acked += p[0];", tick=f"{name}->timer = p[0];",
                   query=f"sink += strlen({name}->name);")


def kept_across_realloc(p: Program) -> None:
    p.declare("long *stack;", "unsigned room = 4;")
    p.setup.append("stack = (long *)allocate(room * sizeof(long));")
    p.variable("long *", "frame")
    enter = p.command("enter", "frame = stack + p[0] % 4;")
    move = ("long offset = frame ? frame - stack : 0;\n%s\n"
            "stack = (long *)realloc(stack, room * sizeof(long));\n"
            "if (FIXED%d && frame)\n    frame = stack + offset;")
    grow = p.command("grow", move % ("room += 1 + p[0];", 1))
    trim = p.command("trim", move % ("room = 4;", 2))
    users = p.users("frame", push="*frame = p[0];", top="sink += *frame;", add="*frame += 2;")
    p.passes(lambda: p.rng.choice([grow, trim])(p.number(0, 40)) + enter(p.number(0, 3)), users)
    p.fault(1, lambda: enter(p.number(0, 3)) + grow(p.number(0, 40)), users)
    p.fault(2, lambda: grow(p.number(0, 40)) + enter(p.number(0, 3)) + trim(0), users)
    p.failure = FREED


def close_links(p: Program, get: str, put: str) -> None:
    p.declare(LINK, "struct link *links[4];", "unsigned newest;")
    p.variable("struct link *", "last")
    start = p.command("open_link", "newest = p[0] % 4;", "if (!links[newest])",
                      f"    links[newest] = (struct link *){get}(sizeof(struct link));",
                      "last = links[newest];")
    hang_up = p.command("hang_up", f"{put}(links[newest]);", "links[newest] = NULL;",
                        "if (FIXED1)", "    last = NULL;", when="links[newest]")
    expire = p.command("expire", "for (int i = 0; i < 4; i++)", "    if (links[i]) {",
                       f"        {put}(links[i]);", "        links[i] = NULL;", "    }",
                       "if (FIXED2)", "    last = NULL;")
    users = link_users(p, "last")
    p.passes(lambda: p.rng.choice([b"", hang_up(), expire()]) + start(p.number(0, 3)), users)
    p.fault(1, lambda: start(p.number(0, 3)) + hang_up(), users)
    p.fault(2, lambda: start(p.number(0, 3)) + expire(), users)


def dangling_pointer(p: Program) -> None:
    close_links(p, "allocate", "release")
    p.failure = FREED


def poisoned_pool(p: Program) -> None:
    p.headers.append("sanitizer/asan_interface.h")
    p.declare("char *slab;", "unsigned spare[8] = {0, 1, 2, 3, 4, 5, 6, 7}, spares = 8;")
    p.setup += ["slab = (char *)allocate(8 * 64);", "__asan_poison_memory_region(slab, 8 * 64);"]
    p.function("void *pool_get(size_t size)", "char *cell = slab + 64 * spare[--spares];",
               "__asan_unpoison_memory_region(cell, size);", "return memset(cell, 0, size);")
    p.function("void pool_put(void *cell)", "__asan_poison_memory_region(cell, 64);",
               "spare[spares++] = ((char *)cell - slab) / 64;")
    close_links(p, "pool_get", "pool_put")
    p.failure = "use-after-poison"


def released_twice(p: Program) -> None:
    p.declare(LINK, "struct link *alias;")
    p.variable("struct link *", "owner")
    p.function("struct link *take(struct link *link)", "link->count++;", "return link;")
    p.function("void drop(struct link *link)", "if (link && --link->count == 0)",
               "    release(link);")
    share = p.command("open_shared", "drop(alias);", "drop(owner);",
                      "owner = take(NEW(struct link));", "alias = take(owner);")
    unshare = p.command("unshare", "drop(alias);", "alias = NULL;")
    inspect = p.command("inspect", "struct link *held = take(owner);", "if (p[0] > 100) {",
                        "    drop(held);", "    if (FIXED1)", "        return;", "}", "drop(held);",
                        when="alias")
    p.function("void consume(struct link *link)", "sink += link->timer;", "drop(link);")
    send = p.command("send_link", "struct link *held = take(owner);", "if (len > 3)",
                     "    consume(held);", "if (!FIXED2 || len <= 3)", "    drop(held);",
                     when="alias")
    users = link_users(p, "owner")
    p.passes(lambda: share() + inspect(p.number(0, 100)) + send(p.text(0, 3)) + unshare(), users)
    p.fault(1, lambda: share() + inspect(p.number(101, 255)) + unshare(), users)
    p.fault(2, lambda: share() + send(p.text(4, 9)) + unshare(), users)
    p.failure = FREED


def missed_root(p: Program) -> None:
    p.declare("struct value { struct value *next, *inner; long marked, length; char text[16]; };",
              "struct value *heap, *pending;")
    p.variable("struct value *", "top")
    p.function("void mark(struct value *value)", "if (!value || value->marked)\n    return;",
               "value->marked = 1;", "if (FIXED2)", "    mark(value->inner);")
    p.function("void collect(void)", "mark(top);", "if (FIXED1)", "    mark(pending);",
               "for (struct value **at = &heap, *value; (value = *at);)",
               "    if (value->marked) {", "        value->marked = 0;",
               "        at = &value->next;", "    } else {", "        *at = value->next;",
               "        release(value);", "    }")
    p.function("struct value *make(void)", "struct value *value = NEW(struct value);",
               "value->next = heap;", "return heap = value;")
    text = p.command("push_text", "top = make();", "memcpy(top->text, p, top->length = len % 16);")
    throw = p.command("throw_top", "pending = top;", "top = NULL;")
    catch = p.command("catch_pending", "top = pending;", "pending = NULL;")
    box = p.command("box", "struct value *outer = make();", "outer->inner = top;", "top = outer;")
    unbox = p.command("unbox", "top = top->inner;", when="top")
    sweeps = p.users(idle="collect();\nsink++;",
                     churn="for (int i = 0; i < p[0] % 8; i++)\n    make();\ncollect();")
    users = p.users("top", measure="sink += top->length;", echo="sink += strlen(top->text);",
                    capitalize="top->text[0] &= ~32;")

    def sweep() -> bytes:
        return p.rng.choice(sweeps)(p.number(1, 7))

    p.passes(lambda: text(p.text(1, 9)) + sweep() + throw() + catch() + box() + unbox(), users)
    p.fault(1, lambda: text(p.text(1, 9)) + throw() + sweep() + catch(), users)
    p.fault(2, lambda: text(p.text(1, 9)) + box() + sweep() + unbox(), users)
    p.failure = FREED


def invalidated_iterator(p: Program) -> None:
    p.needs_cxx("vector")
    p.declare("std::vector<long> rows(4);")
    p.variable("std::vector<long>::iterator", "cursor")
    p.setup.append("cursor = rows.begin();")
    seek = p.command("seek", "cursor = rows.begin() + p[0] % 4;")
    extend = p.command("extend", "for (size_t room = rows.capacity(); rows.size() <= room;)",
                       "    rows.push_back(p[0]);", "if (FIXED1)", "    cursor = rows.begin();",
                       when="rows.size() < 256")
    reload = p.command("reload", "rows = std::vector<long>(4, p[0]);", "if (FIXED2)",
                       "    cursor = rows.begin();")
    users = p.users(show="sink += *cursor;", edit="*cursor = p[0];", double_row="*cursor *= 2;")
    p.passes(lambda: p.rng.choice([extend, reload])(p.number(0, 99)) + seek(p.number(0, 3)), users)
    p.fault(1, lambda: seek(p.number(0, 3)) + extend(p.number(0, 99)), users)
    p.fault(2, lambda: seek(p.number(0, 3)) + reload(p.number(0, 99)), users)
    p.failure = FREED
