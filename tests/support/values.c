#include "support/values.h"

#include "base/text.h"

void values_start(const char *compiler)
{
    AUTO_FREE char *command =
        xformat("%s -g -fno-omit-frame-pointer main.c values.c -o \"$OUT\"", compiler);
    rig_start(&(struct rig_spec){command});
    rig_step_everything();
}

void values_find_cause(const char *input, struct crash *crash, struct cause *cause)
{
    bytes_t bytes = values_input(input);
    *crash = rig_expect_outcome(RUN_TRACED, input, OUTCOME_CRASH)->crash;
    assert_ok(cause_find(rig.runner, &bytes, crash, cause));
}

const char *values_function(place_t place)
{
    const struct source_frame *frame = program_own_frame(rig.target->program, place);
    return frame ? frame->function : "";
}
