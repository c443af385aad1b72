#include "runtime/wireup/spawn_request.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/system.h"
#include "runtime/wireup/environment.h"

int64_t spawn_request_tasks(const struct spawn_request *request)
{
    int64_t tasks = 0;
    for (size_t i = 0; i < request->program_count; i++)
        tasks += request->programs[i].tasks;
    return tasks;
}

int spawn_request_check(const struct spawn_request *request, struct error *error)
{
    if (request->program_count == 0)
        return error_set(error, "it names no program");
    for (size_t i = 0; i < request->program_count; i++)
        if (request->programs[i].argv.count == 0 || request->programs[i].tasks < 1)
            return error_set(error, "each program needs a name and at least one task");
    if (spawn_request_tasks(request) > MOST_SPAWNED_TASKS)
        return error_set(error, "it asks for more than %d tasks", MOST_SPAWNED_TASKS);
    return 0;
}

void spawn_request_transfer(struct wire *wire, struct spawn_request *request)
{
    WIRE_ARRAY(wire, request->programs, request->program_count);
    for (size_t i = 0; i < request->program_count; i++) {
        struct program_spec *program = &request->programs[i];
        wire_strings(wire, &program->argv);
        wire_strings(wire, &program->env);
        wire_text(wire, &program->workdir);
        wire_int(wire, &program->tasks);
    }
}

void spawn_request_clear(struct spawn_request *request)
{
    for (size_t i = 0; i < request->program_count; i++)
        program_spec_clear(&request->programs[i]);
    free(request->programs);
    *request = (struct spawn_request){0};
}

void spawn_program_set_variable(struct program_spec *program, const char *entry)
{
    const char *equals = strchr(entry, '=');
    bool leads_to_parent = starts_with(entry, "OMPI_PARENT_PORT=");
    if (equals && equals != entry && (leads_to_parent || !environment_is_wireup(entry)))
        env_set(&program->env, entry, equals + 1);
}

void spawn_program_inherit(struct program_spec *program, const struct strings *env, const char *folder)
{
    for (size_t i = 0; i < env->count; i++)
        if (!env_get(&program->env, env->items[i]))
            strings_add(&program->env, env->items[i]);
    char *workdir = path_join(folder, program->workdir ? program->workdir : ".");
    free(program->workdir);
    program->workdir = workdir;
}
