"""Kinds of bug in which an object is not what its users take it for."""

from .program import Program


def no_terminator(p: Program) -> None:
    p.variable("char *", "label")
    p.function("void keep(char *text)", "release(label);", "label = text;")
    plain = p.command("read_plain", "keep((char *)memcpy(allocate(len + 1), p, len));")
    quoted = p.command("read_quoted", "char *text = (char *)allocate(len - 2 + FIXED1);",
                       "memcpy(text, p + 1, len - 2);", "keep(text);", when="len > 2")
    wide = p.command("read_wide", "char *text = (char *)allocate(len / 2 + FIXED2);",
                     "for (unsigned i = 0; i < len / 2; i++)", "    text[i] = p[2 * i];",
                     "keep(text);", when="len > 1")
    users = p.users("label", measure="sink += strlen(label);",
                    upper="for (char *at = label; *at; at++)\n    *at &= ~32;",
                    show='char line[300];\nsink += snprintf(line, sizeof line, "[%s]", label);')
    p.passes(lambda: plain(p.text(1, 12)), users)
    p.fault(1, lambda: quoted(b'"', p.text(3, 30), b'"'), users)
    p.fault(2, lambda: wide(p.text(3, 20).decode().encode("utf-16-le")), users)
    p.failure = "heap-buffer-overflow"


def bind_nodes(p: Program, word: str, table: str, cast: str) -> None:
    """Two commands take a node for a table. One user alone could test its type for both."""
    p.spelling.many_users = True
    p.declare("Node *nodes[64];", "unsigned made;")
    p.variable("Table *", "bound")
    new_word = p.command("make_word", word, "memset(word->text, 'A' + p[0] % 26, 40);",
                         "nodes[made++] = (Node *)word;", when="made < 64")
    new_table = p.command("make_table", table, "table->rows = (int *)allocate(16);",
                          "table->width = NEW(long);", "nodes[made++] = (Node *)table;",
                          when="made < 64")
    bind = "Node *node = nodes[made - %d];\nif (!FIXED%d || node->is_table)\n    bound = " + cast
    last = p.command("bind_last", bind % (1, 1), when="made > 0")
    outer = p.command("bind_outer", bind % (2, 2), when="made > 1")
    users = p.users("bound", first_row="sink += bound->rows[0];", widen="*bound->width += p[0];",
                    nest="bound->depth++;")
    p.passes(lambda: new_word(p.number(0, 99)) + new_table(0) + last(), users)
    p.passes(lambda: new_table(0) + new_word(p.number(0, 99)) + outer(), users)
    p.fault(1, lambda: new_word(p.number(0, 99)) + last(), users)
    p.fault(2, lambda: new_word(p.number(0, 99)) + new_table(0) + outer(), users)
    p.failure = "SEGV|heap-buffer-overflow"


def wrong_struct(p: Program) -> None:
    p.declare("typedef struct { long is_table; } Node;",
              "typedef struct { Node node; char text[40]; } Word;",
              "typedef struct { Node node; int *rows; long *width, spare[4], depth; } Table;")
    bind_nodes(p, "Word *word = NEW(Word);",
               "Table *table = NEW(Table);\ntable->node.is_table = 1;", "(Table *)node;")


def wrong_class(p: Program) -> None:
    p.needs_cxx()
    p.declare("struct Node { long is_table = 0; virtual ~Node() {} };",
              "struct Word : Node { char text[40]; };",
              "struct Table : Node { int *rows; long *width, spare[4], depth = 0; };")
    bind_nodes(p, "Word *word = new Word;", "Table *table = new Table;\ntable->is_table = 1;",
               "static_cast<Table *>(node);")


def stray_write(p: Program) -> None:
    p.fails_without_asan()
    p.declare("struct board { unsigned char cells[8]; char name[8]; long *score; };",
              "long points[4];")
    p.variable("struct board *", "game")
    p.setup += ["game = NEW(struct board);", "game->score = points;"]
    mark = p.command("mark_cell", "unsigned char *cells = game->cells;",
                     "if (p[0] < (FIXED1 ? sizeof game->cells : sizeof *game))",
                     "    cells[p[0]] = p[1];", when="len >= 2")
    name = p.command("set_name", "if (len <= (FIXED2 ? 8 : 16))", "    memcpy(game->name, p, len);")
    users = p.users(win="*game->score += p[0];", show="sink += game->score[1];",
                    restart="game->score[2] = 0;")
    p.passes(lambda: mark(p.number(0, 7), p.text(1, 1)) + name(p.text(1, 8)), users)
    p.fault(1, lambda: mark(p.number(22, 23), p.text(1, 1)), users)
    p.fault(2, lambda: name(p.text(15, 16)), users)
    p.failure = "SEGV"


def unset_variable(p: Program) -> None:
    p.declare("struct shape { long sides; long *style; long area; };", "long styles[4];")
    p.variable("struct shape *", "drawn")
    p.function("struct shape *new_shape(long sides)", "release(drawn);",
               "drawn = (struct shape *)malloc(sizeof(struct shape));", "drawn->sides = sides;",
               "return drawn;")
    box = p.command("make_box", "struct shape *box = new_shape(4);", "if (p[0] < 100)",
                    "    box->style = styles + 1;", "else if (FIXED1)", "    box->style = styles;")
    ring = p.command("make_ring", "struct shape *ring = new_shape(0);", "ring->area = 3 * p[0];",
                     "if (FIXED2 || len > 1)", "    ring->style = styles + 2;")
    users = p.users("drawn", paint="*drawn->style = p[0];", show="sink += drawn->style[1];",
                    darken="drawn->style[0] -= 2;")
    p.passes(lambda: box(p.number(0, 99)), users)
    p.passes(lambda: ring(p.text(2, 4)), users)
    p.fault(1, lambda: box(p.number(100, 255)), users)
    p.fault(2, lambda: ring(p.text(1, 1)), users)
    p.failure = "SEGV"


def misused_container(p: Program) -> None:
    p.needs_cxx("vector")
    p.fails_without_asan()
    p.declare("std::vector<int> rows(8), queues[8];")
    p.variable("size_t", "cursor")
    seek = p.command("seek", "rows.resize(8);", "cursor = p[0] % 8;")
    cut = p.command("cut", "rows.resize(1 + p[0] % 8);", "if (FIXED1 && cursor >= rows.size())",
                    "    cursor = 0;")
    users = p.users(show="sink += rows.at(cursor);", edit="rows.at(cursor) = p[0];",
                    swap_first="std::swap(rows.at(cursor), rows.front());")
    put = p.command("put", "queues[p[0] % 8].push_back(len);")
    peek = p.command("peek", "std::vector<int> &queue = queues[p[0] % 8];",
                     "if (!FIXED2 || !queue.empty())",
                     f"    sink += queue.{p.rng.choice(['front', 'back'])}();")
    p.passes(lambda: seek(p.number(0, 3)) + cut(p.number(3, 7)), users)
    p.passes(lambda: put(queue := p.number(0, 3)) + peek(queue))
    p.fault(1, lambda: seek(p.number(4, 7)) + cut(p.number(0, 3)), users)
    p.fault(2, lambda: peek(p.number(4, 7)))
    p.failure = "out_of_range|SEGV"
