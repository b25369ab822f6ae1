#include "run/patching.h"

#include "arch/x86_64/effect.h"

static const struct loaded_module *module_of(const struct server *server, place_t place)
{
    vec_each (loaded, &server->modules)
        if (loaded->copy && loaded->module->tag == place - place_address(place))
            return loaded;
    return NULL;
}

struct placed {
    uint64_t slot;
    size_t index; /* in the request; SIZE_MAX for one that watches a caller */
    struct agent_patch patch;
};

typedef VEC(struct placed) placed_t;

static void place(const struct server *server, struct point point, size_t index,
                  struct agent_patch patch, placed_t *ret)
{
    const struct loaded_module *loaded = module_of(server, point.place);
    uint32_t slot = loaded ? copy_slot(loaded->copy, loaded->module->code,
                                       place_address(point.place), point.is_after)
                           : 0;
    if (!slot)
        return;
    patch.code = loaded->copy_address;
    patch.slot = patch.code + slot;
    vec_push(ret, {patch.slot, index, patch});
}

/* From numbers in the request to numbers in the sorted list. A patch that found no slot gets one
 * that is never hit. */
static void renumber(placed_t *all)
{
    uint16_t numbers[RUN_MAX_PATCHES + 1] = {0};
    for (size_t i = 1; i <= RUN_MAX_PATCHES; i++)
        numbers[i] = AGENT_MAX_PATCHES;
    vec_each (placed, all)
        if (placed->index != SIZE_MAX)
            numbers[placed->index + 1] = placed - all->items + 1;
    vec_each (placed, all) {
        struct agent_patch *patch = &placed->patch;
        patch->plus = numbers[patch->plus];
        patch->times = numbers[patch->times];
        patch->minus = numbers[patch->minus];
        patch->against = numbers[patch->against];
    }
}

static struct agent_patch translate(const struct server *server, const struct patch *patch,
                                    uint64_t caller)
{
    _Static_assert((int)ROUTE_LOADS == AGENT_MAX_LOADS, "the agent's");
    struct agent_patch ret = {.caller = caller,
                              patch->low,
                              patch->high,
                              patch->value,
                              patch->plus,
                              patch->minus,
                              patch->against,
                              patch->action,
                              patch->point.reg,
                              MIN(MAX(patch->point.size, 1), 8),
                              .times = patch->times,
                              patch->factor};
    const struct route *route = patch->route;
    const struct loaded_module *loaded = module_of(server, patch->point.place);
    if (!route || !loaded)
        return ret;
    ret.loads = route->loads;
    ret.is_unsigned = !route->is_signed;
    memcpy(ret.offsets, route->offsets, sizeof ret.offsets);
    ret.offsets[0] += route->reg == NO_REGISTER ? (int64_t)loaded->bias : 0;
    return ret;
}

void patching_write(struct server *server, const struct run_request *request, sizes_t *order)
{
    AUTO_VEC placed_t all = {0};
    AUTO(map_free) struct map callers = {0};
    for (size_t i = 0; i < MIN(request->patch_count, RUN_MAX_PATCHES); i++) {
        const struct patch *patch = &request->patches[i];
        const struct point *point = &patch->point;
        size_t known = callers.count,
               caller = point->caller ? 1 + map_number(&callers, point->caller) : 0;
        for (int is_after = 0; caller > known && is_after < 2; is_after++)
            place(server, (struct point){point->caller, .is_after = is_after}, SIZE_MAX,
                  (struct agent_patch){.caller = caller, .action = AGENT_ENTER + is_after}, &all);
        place(server, *point, i, translate(server, patch, caller), &all);
    }
    vec_sort(&all, compare_u64); /* the agent wants those of one slot together */
    renumber(&all);
    order->count = 0;
    vec_each (placed, &all) {
        server->shared->results[order->count] = (struct agent_result){0};
        server->shared->patches[order->count] = placed->patch;
        vec_push(order, placed->index);
    }
    server->shared->patch_count = order->count;
}

void patching_read(const struct server *server, const struct run_request *request,
                   const sizes_t *order)
{
    _Static_assert((int)PATCH_FREED == AGENT_FREED, "the agent's");
    for (size_t i = 0; i < request->patch_count; i++)
        request->results[i] = (struct patch_result){0};
    for (size_t i = 0; i < order->count; i++) {
        const struct agent_result *seen = &server->shared->results[i];
        if (order->items[i] != SIZE_MAX)
            request->results[order->items[i]] = (struct patch_result){
                seen->hits, seen->zeros, seen->above, seen->repairs, seen->hits_since_repair,
                seen->low,  seen->high,  seen->last};
    }
}
