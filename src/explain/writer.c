#include "explain/writer.h"

#include "base/file.h"
#include "base/text.h"

#include <inttypes.h>

enum { QUOTED_SIZE = 80 };

void writer_free(struct writer *writer)
{
    namer_free(&writer->namer);
    vec_free(&writer->text);
    map_free(&writer->quoted);
}

void put(struct writer *writer, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    AUTO_FREE char *text = xvformat(format, list);
    va_end(list);
    text_append(&writer->text, "%s", text);
}

void put_spot(struct writer *writer, const char *before, struct spot spot)
{
    const struct source_frame *frame = program_frame(writer->namer.program, spot);
    if (frame && frame->file && frame->is_near && text_ends(before, " at "))
        put(writer, "%.*snear %s:%d", (int)(strlen(before) - strlen("at ")), before,
            path_name(frame->file), frame->line);
    else if (frame && frame->file && frame->line)
        put(writer, "%s%s:%d", before, path_name(frame->file), frame->line);
    else
        put(writer, "%s0x%" PRIx64 "%s%s", before, place_address(spot.place), frame ? " in " : "",
            frame ? frame->function : "");
}

/* NULL if it is not known. */
static char *read_line(struct writer *writer, const struct source_frame *frame)
{
    return frame && frame->file && frame->line && !frame->is_near
               ? sources_line(&writer->namer.files, frame->file, frame->line)
               : NULL;
}

bool writer_ends_scope(struct writer *writer, struct spot spot)
{
    AUTO_FREE char *line = read_line(writer, program_frame(writer->namer.program, spot));
    return line && !line[strspn(line, "}; ")];
}

void put_quote(struct writer *writer, const char *before, struct spot spot)
{
    const struct source_frame *frame = program_frame(writer->namer.program, spot);
    put_spot(writer, before, spot);
    AUTO_FREE char *line = read_line(writer, frame);
    if (line && *line && strlen(line) <= QUOTED_SIZE &&
        map_add(&writer->quoted, source_line_key(frame, 0)))
        put(writer, " (`%s`)", line);
}

struct spot writer_stack(const struct writer *writer, unsigned depth)
{
    return crash_spot(writer->crash, writer->namer.program, depth);
}

void put_fault(struct writer *writer, const char *before)
{
    const struct cause *cause = writer->cause;
    struct spot owner = writer_stack(writer, cause->depth);
    put_quote(writer, before, cause_site(cause, writer->crash, writer->namer.program));
    if (cause->depth > 1 && owner.place && cause->flaw != FLAW_FREED)
        put_quote(writer, " during the call at ", owner);
}

struct spot writer_at_fault(const struct writer *writer, place_t place)
{
    return crash_spot_at(writer->crash, writer->namer.program, place, writer->cause->depth);
}
