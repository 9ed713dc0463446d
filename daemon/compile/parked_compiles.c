#include "daemon/compile/parked_compiles.h"

#include "base/lock.h"

/* An edit to a common header would otherwise park every file of the project. */
enum { PASS_LIMIT = 16 };

struct ParkedCompiles {
    pthread_mutex_t mutex;
    TAILQ_HEAD(, ParkedCompile) idle; /* the least recently used is first */
};

ParkedCompiles *parked_compiles_create(void)
{
    ParkedCompiles *all = must_calloc(1, sizeof *all);
    pthread_mutex_init(&all->mutex, NULL);
    TAILQ_INIT(&all->idle);
    return all;
}

void parked_compile_end(ParkedCompile *compile)
{
    vec_each (pass, &compile->passes)
        parked_pass_end(pass);
    arena_destroy(compile->arena);
}

/* The first of that name, or with NULL of any. */
static ParkedCompile *remove_first(ParkedCompiles *all, const char *name)
{
    LOCK(&all->mutex);
    list_each (compile, &all->idle)
        if (!name || text_equal(compile->name, name)) {
            TAILQ_REMOVE(&all->idle, compile, place);
            return compile;
        }
    return NULL;
}

void parked_compiles_destroy(ParkedCompiles *all)
{
    for (ParkedCompile *compile; all && (compile = remove_first(all, NULL));)
        parked_compile_end(compile);
    free(all);
}

void parked_compiles_forget(Services *services, const char *name)
{
    for (ParkedCompile *compile; (compile = remove_first(services->parked, name));)
        parked_compile_end(compile);
}

ParkedCompile *parked_compiles_take(Services *services, const char *name, const Digest *key,
                                    size_t pass_count)
{
    ParkedCompile *compile = remove_first(services->parked, name);
    if (compile && digest_equal(&compile->key, key))
        return compile;
    if (compile)
        parked_compile_end(compile);
    Arena *arena = arena_create();
    compile = arena_new(arena, ParkedCompile);
    *compile = (ParkedCompile){ arena, text_copy(arena, name), *key,
                                .passes = { .items = arena_array(arena, ParkedPass, pass_count),
                                            .count = pass_count } };
    return compile;
}

static void add_load(const ParkedCompile *compile, ParkedLoad *load)
{
    vec_each (pass, &compile->passes) {
        load->passes += pass->memory > 0;
        load->memory += pass->memory;
    }
}

ParkedLoad parked_compiles_load(ParkedCompiles *all)
{
    ParkedLoad load = { 0 };
    LOCK(&all->mutex);
    list_each (compile, &all->idle)
        add_load(compile, &load);
    return load;
}

void parked_compiles_make_room(Services *services)
{
    for (;;) {
        SchedulerLoad jobs = scheduler_load(services->scheduler);
        ParkedLoad parked = parked_compiles_load(services->parked);
        if (parked.passes <= PASS_LIMIT && jobs.memory_claimed + parked.memory <= jobs.memory_limit)
            return;
        ParkedCompile *oldest = remove_first(services->parked, NULL);
        if (!oldest)
            return;
        parked_compile_end(oldest);
    }
}

static void add_idle(ParkedCompiles *all, ParkedCompile *compile)
{
    LOCK(&all->mutex);
    TAILQ_INSERT_TAIL(&all->idle, compile, place);
}

void parked_compiles_give_back(Services *services, ParkedCompile *compile)
{
    ParkedLoad load = { 0 };
    vec_each (pass, &compile->passes)
        if (!pass->memory)
            parked_pass_end(pass);
    add_load(compile, &load);
    if (!load.passes) {
        parked_compile_end(compile);
        return;
    }
    /* Two builds may have compiled that object at once. */
    parked_compiles_forget(services, compile->name);
    add_idle(services->parked, compile);
    parked_compiles_make_room(services);
}
