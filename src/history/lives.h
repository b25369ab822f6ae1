/* The lives and types of objects: who held one when it died, and what it really is. */
#pragma once

#include "history/value.h"

struct history;
struct slice;

/* What a history keeps for this while its run goes on. */
struct lives {
    /* A freed block's address to the store that ended its count of references, or else to the test
     * of its mark. */
    struct map reasons;
    struct map cells;     /* an address to the VALUE_BLOCK or VALUE_FREE that a pool made there */
    struct map poisoners; /* a call's site to what it does to ASan's poison */
};

/* Where an object that the fault depends on was first held as a type that it is not. */
struct cast {
    value_id pointer, first; /* the one that it was used through, and the first to hold it so */
    place_t use;
    place_t place;    /* 0 if there is none */
    uint32_t inlined; /* which of the source frames there, from the innermost */
    int32_t line;     /* in that frame's function */
    bool is_meant;    /* the code knew what the object really is */
    char real[64], held[64];
};

/* A member of a new object that was never set, and that the fault's pointer was read from. */
struct unset_member {
    uint64_t member; /* identifies it and its type; 0 if there is none */
    /* The call that led to the allocation, in a function that has code to set the member; or 0. */
    place_t maker;
    uint32_t inlined; /* as in a cast */
};

enum { LIFE_CHANGES = 64 };

/* What a slice keeps. */
struct life_facts {
    value_id event; /* the VALUE_BLOCK or VALUE_FREE of the fault's block, or 0 */
    struct cast cast;
    struct unset_member unset;
    /* The rest is about a freed block. */
    bool is_pooled;  /* it is a cell that a pool took back, and poisoned */
    bool is_counted; /* it was freed when its count of references ran out */
    bool is_swept;   /* or by a walk over objects, for a flag that it bears */
    uint32_t change_count;
    value_id changes[LIFE_CHANGES]; /* the last stores that raised or lowered that, in order */
    /* Identify the variable or member that it was freed through, and the one that the fault's
     * pointer then lay in; or are 0. */
    uint64_t owner, holder;
};

typedef void id_visitor(void *context, value_id *ids, size_t count);

/* Before each run. */
void lives_reset(struct lives *lives);
void lives_free(struct lives *lives);
/* Once a call that left no steps has returned, and the history has taken in what it did. */
void lives_note_call(struct history *history, const struct frame *frame, uint64_t result);
/* Calls `visit` with the ids that each holds, which it may change. */
void lives_visit(struct lives *lives, id_visitor *visit, void *context);
void lives_visit_facts(struct life_facts *facts, id_visitor *visit, void *context);
/* Call once the slice's other facts are known. The ids are the history's. */
void lives_find_facts(struct history *history, struct slice *slice);

/* 1 or -1 for a store that adds that to what it replaces; else 0. */
int lives_change(const struct slice *slice, value_id store);
