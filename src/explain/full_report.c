#include "explain/full_report.h"

#include "base/file.h"
#include "base/text.h"
#include "crash/sanitizer.h"
#include "explain/documents.h"
#include "target/process.h"

#include <inttypes.h>

struct writer {
    struct program *program;
    bytes_t text;
    unsigned frame_number;
    bool has_frames;
    json_t *stack; /* the one that the frames now belong to, or NULL */
};

static void write_place(struct writer *writer, place_t place, const char *module)
{
    const source_frames_t *frames = program_source(writer->program, place);
    if (!frames->count)
        text_append(&writer->text, "    #%u (%s+0x%" PRIx64 ")\n", writer->frame_number++, module,
                    place_address(place));
    vec_each (frame, frames) {
        text_append(&writer->text, "    #%u 0x%" PRIx64 " in %s ", writer->frame_number++,
                    place_address(place), frame->function);
        if (!frame->file)
            text_append(&writer->text, "(%s)\n", module);
        else
            text_append(&writer->text, frame->column ? "%s:%d:%d\n" : "%s:%d\n", frame->file,
                        frame->line, frame->column);
    }
}

static place_t place_of(struct writer *writer, const struct report_frame *frame)
{
    return program_module(writer->program, frame->module)->tag | place_address(frame->offset);
}

/* "SUMMARY: AddressSanitizer: SEGV (/bin/a+0x1d4)" ends in the top frame, even a runtime's. */
static void write_summary(struct writer *writer, const char *line, const struct crash *crash)
{
    const char *module = strstr(line, " (/");
    const struct source_frame *frame =
        crash->frame_count ? program_own_frame(writer->program, crash->frames[0]) : NULL;
    if (module && frame && frame->file)
        text_append(&writer->text, "%.*s %s:%d in %s\n", (int)(module - line), line, frame->file,
                    frame->line, frame->function);
    else
        text_append(&writer->text, "%s\n", line);
}

static void write_line(struct writer *writer, const char *line, const struct crash *crash,
                       json_t *explanation)
{
    AUTO_FREE char *copy = xstrdup(line);
    struct report_frame frame;
    bool is_frame = sanitizer_parse_frame(copy, &frame);
    writer->has_frames |= is_frame;
    if (is_frame && frame.module) {
        place_t place = place_of(writer, &frame);
        write_place(writer, place, frame.module);
        if (writer->stack && program_is_own(writer->program, place))
            document_add_frames(writer->stack, writer->program, place);
        return;
    }
    writer->frame_number = 0;
    /* "freed by thread T0 here:", "previously allocated by thread T0 here:" */
    const char *stack = strstr(line, "freed by thread") ? "free_stack"
                        : strstr(line, "allocated by ") ? "allocation_stack"
                                                        : "";
    writer->stack = json_object_get(explanation, stack);
    if (text_starts(line, "SUMMARY: "))
        write_summary(writer, line, crash);
    else
        text_append(&writer->text, "%s\n", line);
}

void full_report_add(json_t *explanation, const struct run *run, struct program *program)
{
    json_object_set_new(explanation, "allocation_stack", json_array());
    json_object_set_new(explanation, "free_stack", json_array());
    struct writer writer = {program};
    AUTO_FREE char *output = text_inert(run->output.items, run->output.count, TEXT_LINES);
    for (char *rest = output, *line; (line = strsep(&rest, "\n")) && (rest || *line);)
        write_line(&writer, line, &run->crash, explanation);
    if (!writer.has_frames) {
        AUTO_FREE char *status = process_describe_status(run->status);
        text_append(&writer.text, "igor: the target ended with %s\n", status);
        for (size_t i = 0; i < run->crash.frame_count; i++) {
            const struct module *module = program_module_at(program, run->crash.frames[i]);
            write_place(&writer, run->crash.frames[i], module ? module->path : "");
        }
    }
    AUTO_FREE char *inert = text_inert(writer.text.items, writer.text.count, TEXT_LINES);
    json_object_set_new(explanation, "report", json_string(inert));
    vec_free(&writer.text);
}
