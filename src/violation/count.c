/* A count of references ran out while a holder still pointed to the object. Whoever gave up the
 * last one is seldom at fault: either the holder's was released for it, or it never took one. */
#include "violation/objects.h"

/* What was done to the count through one reading of the holder. */
struct loan {
    value_id load, last_release;
    value_id heir; /* the store that the last release got its pointer from, or 0 */
    int balance;
    bool has_taken; /* itself, and not through a holder that it was copied to */
};

typedef VEC(struct loan) loans_t;

/* The reading of `store` that the change's pointer came from, or 0. *heir becomes the store that
 * kept what was read, if the pointer came by way of one; or 0. */
static value_id find_reading(const struct slice *slice, value_id change, value_id store,
                             value_id *heir)
{
    AUTO_VEC trail_t pointer = {0};
    trail_follow(slice, value_at(slice, change)->b, TRAIL_POINTER, &pointer);
    *heir = 0;
    for (size_t i = 1; i < pointer.count; i++) {
        *heir = value_is(slice, pointer.items[i - 1], KIND(STORE)) ? pointer.items[i - 1] : *heir;
        if (pointer.items[i] == store)
            return pointer.items[i - 1];
    }
    return 0;
}

static int compare_loans(const void *a, const void *b)
{
    value_id first = ((const struct loan *)a)->load, second = ((const struct loan *)b)->load;
    return (first > second) - (first < second);
}

static void list_loans(const struct slice *slice, value_id store, loans_t *ret)
{
    AUTO(map_free) struct map numbers = {0};
    vec_reserve(ret, 1);
    for (size_t i = 0; i < slice->lives.change_count; i++) {
        value_id change = slice->lives.changes[i], heir,
                 load = find_reading(slice, change, store, &heir);
        if (!load)
            continue;
        size_t number = map_number(&numbers, load);
        if (number == ret->count)
            vec_push(ret, {load});
        struct loan *loan = &ret->items[number];
        int amount = lives_change(slice, change);
        loan->balance += amount;
        loan->has_taken |= amount > 0 && !heir;
        loan->last_release = amount < 0 ? change : loan->last_release;
        loan->heir = amount < 0 ? heir : loan->heir;
    }
    vec_sort(ret, compare_loans);
}

/* The loan with which the releases through a holder came to exceed what was taken through it and
 * the `spare` references that it may give up; or NULL. One reading may take what another releases.
 */
static const struct loan *find_excess(const loans_t *loans, int spare)
{
    const struct loan *first = NULL;
    int balance = 0;
    vec_each (loan, loans) {
        if (loan->has_taken && loan->balance < -spare)
            return loan;
        balance += loan->balance;
        first = balance >= 0 ? NULL : first ?: loan;
    }
    return balance < -spare ? first : NULL;
}

/* Whether the frame's own function made the change, or the routine for counts that it called. */
static bool is_made_by(const struct slice *slice, value_id change, const struct path_frame *frame)
{
    AUTO_VEC path_t path = {0};
    path_of(slice, change, &path);
    size_t count = path.count;
    while (count &&
           !strcmp(path.items[count - 1].source->function, vec_last(&path)->source->function))
        count--;
    return count < path.count &&
           (!strcmp(path.items[count].source->function, frame->source->function) ||
            (count && !strcmp(path.items[count - 1].source->function, frame->source->function)));
}

/* Whether a count was taken for the pointer that was read at `load`, and kept. */
static bool takes_count(const struct slice *slice, value_id load, const struct path_frame *keeper)
{
    AUTO_VEC trail_t pointer = {0};
    for (size_t i = 0; i < slice->lives.change_count; i++) {
        value_id change = slice->lives.changes[i];
        if (lives_change(slice, change) < 0)
            continue;
        trail_follow(slice, value_at(slice, change)->b, TRAIL_POINTER, &pointer);
        if (trail_find(slice, &pointer, KIND(LOAD)) == load || is_made_by(slice, change, keeper))
            return true;
    }
    return false;
}

/* A function that makes the holder must count all that it puts there, so its lines are one. */
static uint64_t identify_keeper(const struct slice *slice, value_id store,
                                const struct path_frame *keeper)
{
    AUTO_VEC trail_t holder = {0};
    trail_follow(slice, value_at(slice, store)->b, TRAIL_POINTER, &holder);
    value_id block = holder.count ? *vec_last(&holder) : 0;
    struct path_frame maker = path_meeting(slice, block, store);
    bool makes = value_is(slice, block, KIND(BLOCK)) && maker.source &&
                 !strcmp(maker.source->function, keeper->source->function);
    return lifetime_line(makes ? &maker : keeper);
}

static void note_uncounted(struct finder *finder, value_id store)
{
    struct path_frame keeper = lifetime_keeper(finder->slice, store);
    if (keeper.source)
        finder_note(finder, VIOLATION_COUNT, ~identify_keeper(finder->slice, store, &keeper),
                    path_spot(keeper), store);
}

/* Only what was read from another holder is borrowed. A new object comes with its count. */
static bool is_borrowed(const struct slice *slice, value_id store)
{
    AUTO_VEC trail_t stored = {0};
    trail_follow(slice, value_at(slice, store)->a, TRAIL_POINTER, &stored);
    value_id load = trail_find(slice, &stored, KIND(LOAD) | KIND(STORE));
    struct path_frame keeper = lifetime_keeper(slice, store);
    return keeper.source && load && !takes_count(slice, load, &keeper);
}

/* A routine that is lent an object and releases it may be at fault, or may be meant to. */
static void note_excess(struct finder *finder, const struct loan *excess)
{
    const struct slice *slice = finder->slice;
    struct path_frame releaser = path_meeting(slice, excess->last_release, excess->load);
    if (excess->heir && is_borrowed(slice, excess->heir))
        note_uncounted(finder, excess->heir);
    else if (!excess->heir && releaser.source &&
             (excess->has_taken || is_made_by(slice, excess->last_release, &releaser)))
        finder->cause->violation.is_release |=
            finder_note(finder, VIOLATION_COUNT, lifetime_line(&releaser), path_spot(releaser),
                        excess->last_release);
}

/* A holder that is still in use has no reference to spare, and any other has one. An excess also
 * shows in the holders that the pointer was copied from, so the newest counts. */
static struct loan find_release(const struct slice *slice, value_id victim)
{
    AUTO_VEC u32s_t holders = {0};
    AUTO_VEC trail_t pointer = {0};
    struct loan found = {0};
    value_id newest = 0;
    vec_push(&holders, victim);
    for (size_t i = 0; i < slice->lives.change_count; i++) {
        trail_follow(slice, value_at(slice, slice->lives.changes[i])->b, TRAIL_POINTER, &pointer);
        vec_push(&holders, trail_find(slice, &pointer, KIND(STORE)));
    }
    vec_each (holder, &holders) {
        AUTO_VEC loans_t loans = {0};
        if (*holder <= newest)
            continue;
        list_loans(slice, *holder, &loans);
        const struct loan *excess = find_excess(&loans, *holder != victim);
        found = excess ? *excess : found;
        newest = excess ? *holder : newest;
    }
    return found;
}

/* Each change is told where its pointer was fetched, and not in the routine that counts. */
static void list_changes(const struct slice *slice, struct cause *cause)
{
    const struct life_facts *lives = &slice->lives;
    size_t count = MIN(lives->change_count, CAUSE_CHANGES);
    AUTO_VEC trail_t pointer = {0};
    for (size_t i = 0; i < count; i++) {
        value_id change = lives->changes[lives->change_count - count + i];
        trail_follow(slice, value_at(slice, change)->b, TRAIL_POINTER, &pointer);
        cause->changes[i] = (struct count_change){
            path_spot(path_meeting(slice, change, trail_intake(slice, &pointer) ?: change)),
            lives_change(slice, change) < 0};
    }
}

bool count_examine(struct finder *finder, value_id store)
{
    list_changes(finder->slice, finder->cause);
    struct loan excess = find_release(finder->slice, store);
    if (excess.load)
        note_excess(finder, &excess);
    else if (store && is_borrowed(finder->slice, store))
        note_uncounted(finder, store);
    return finder->cause->violation.kind == VIOLATION_COUNT;
}
