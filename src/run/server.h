/* igor's end of a fork server: starting it, and talking to it. */
#pragma once

#include "run/origin.h"
#include "run/run.h"
#include "target/input_file.h"
#include "target/process.h"
#include "target/target.h"

struct server_spec {
    struct target *target;
    const struct input_file *input; /* must outlive the server */
    volatile pid_t *watched;        /* a slot of the janitor's */
    enum run_mode mode;
};

struct loaded_module {
    uint64_t bias; /* first, for searching */
    struct module *module;
    uint64_t copy_address;
    const struct copy *copy; /* NULL if it is not traced */
};

typedef VEC(struct loaded_module) loaded_modules_t; /* without the runtimes */

/* A zeroed server is a stopped one. */
struct server {
    struct server_spec spec;
    struct process process;
    struct origin origin;
    uint64_t run_count;
    bool has_open_files;         /* that its constructors left */
    struct agent_shared *shared; /* NULL if it is stopped */
    size_t shared_size;
    loaded_modules_t modules;
    int32_t thread_offset;
    uint64_t main_address;
};

/* Starts the target and waits for its agent. Stop the server even if this fails. */
struct error *server_greet(struct server *server, const struct server_spec *spec);
/* Then gives the agent the copies. After this it takes AGENT_RUN. */
struct error *server_install(struct server *server);
/* Whether its start-up has left something that forks would share or lack: a thread, an open file,
 * or a file that it wrote. */
bool server_is_unfit_to_fork(const struct server *server);
void server_stop(struct server *server);

/* Replaces `ret` with the own modules in one of the agent's lists. */
void server_read_modules(const struct server *server, const struct agent_modules *list,
                         loaded_modules_t *ret);
/* Appends the places of those addresses in a stack of the last run that own modules hold. */
void server_read_stack(const struct server *server, const uint64_t *frames, size_t count,
                       u64s_t *ret);
/* The place of an address in memory, or 0 if none of the modules holds it. */
place_t loaded_modules_place(const loaded_modules_t *modules, uint64_t address);
