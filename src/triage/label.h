/* The third stage, by one of the methods: each gives every crashing input a label. */
#pragma once

#include "triage/triage.h"
#include "triage/work.h"

struct error *label_by_root_cause(struct engine *engine, const input_list_t *crashing,
                                  unsigned omissions);
/* `shard_count` is 0 for a whole triage. After a merge, the samples are those of the shards. */
struct error *label_as_published(struct engine *engine, const input_list_t *crashing,
                                 uint64_t shard_count, bool is_merge);
struct error *label_by_coverage(struct engine *engine, const input_list_t *crashing);
void label_by_stack(struct program *program, const input_list_t *crashing, size_t depth);
