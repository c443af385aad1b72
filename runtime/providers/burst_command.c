/* A burst that the user's own commands start and stop. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/providers/burst_kinds.h"

#define STOP_MS 120000
#define GONE_STATUS 1

static void list_variables(const struct burst_order *order, struct strings *variables)
{
    char *program = burst_program(order);
    env_add(variables, "MUSTER_BURST", order->name);
    env_add_number(variables, "MUSTER_BURST_NODES", order->nodes);
    env_add_number(variables, "MUSTER_BURST_OFFSET", order->offset);
    env_add(variables, "MUSTER_BURST_GROUP", order->settings.name);
    env_add(variables, "MUSTER_TICKET_FILE", order->ticket_file);
    env_add(variables, "MUSTER_PROGRAM", program);
    free(program);
}

/* To free. Any other "${NAME}" stays, for a shell to expand. */
static char *expand(const char *word, const struct strings *variables)
{
    struct buffer text = {0};
    while (*word) {
        size_t length = starts_with(word, "${") ? strcspn(word, "}=") : 0;
        char *name = length && word[length] == '}' ? xstrndup(word + 2, length - 2) : NULL;
        const char *value = name ? env_get(variables, name) : NULL;
        buffer_append(&text, value ? value : word, value ? strlen(value) : 1);
        word += value ? length + 1 : 1;
        free(name);
    }
    return buffer_take(&text);
}

static void prepare(const struct burst_order *order, const struct strings *words, struct errand *errand)
{
    struct strings variables = {0};
    list_variables(order, &variables);
    for (size_t i = 0; i < words->count; i++)
        strings_adopt(&errand->argv, expand(words->items[i], &variables));
    strings_extend(&errand->env, environ);
    for (size_t i = 0; i < variables.count; i++) {
        env_unset(&errand->env, variables.items[i]);
        strings_add(&errand->env, variables.items[i]);
    }
    strings_clear(&variables);
}

static int compose(const struct burst_task *task, struct errand *errand, struct error *error)
{
    (void)error;
    prepare(task->order, &task->order->settings.start, errand);
    errand->log = task->log;
    return 0;
}

static enum burst_result check(const struct burst_task *task, struct error *error)
{
    if (task->order->settings.check.count == 0)
        return BURST_UNKNOWN;
    struct errand errand = {0};
    struct error failure;
    prepare(task->order, &task->order->settings.check, &errand);
    int status = errand_run(&errand, &failure);
    errand_clear(&errand);
    if (status == 0 || status == GONE_STATUS)
        return status == 0 ? BURST_OK : BURST_GONE;
    *error = failure;
    return BURST_FAILED;
}

static int stop(const struct burst_task *task, struct error *error)
{
    struct errand errand = {.patience_ms = STOP_MS};
    prepare(task->order, &task->order->settings.stop, &errand);
    return errand_finish(&errand, error);
}

const struct burst_kind command_bursts = {true, compose, check, stop};
