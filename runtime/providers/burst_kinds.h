/* What each provider does for burst.h, and what they share. */
#pragma once

#include "runtime/providers/burst.h"
#include "runtime/providers/errand.h"

/* An order in hand. */
struct burst_task {
    const struct burst_order *order;
    const char *ticket; /* or a stand-in, when it is only described */
    char *log;          /* beside the ticket's file, for what the nodes print */
};

struct burst_kind {
    bool uses_files; /* the ticket's, and the log */
    /* Fills a zeroed errand with the command that makes the request. */
    int (*compose)(const struct burst_task *task, struct errand *errand, struct error *error);
    /* With BURST_GONE, `error` may say why. */
    enum burst_result (*check)(const struct burst_task *task, struct error *error);
    int (*stop)(const struct burst_task *task, struct error *error);
};

extern const struct burst_kind slurm_bursts, flux_bursts, kubernetes_bursts, command_bursts;

/* ssh submits nothing, so it has only these. */
int ssh_burst_start(const struct burst_order *order, struct error *error);
int ssh_burst_describe(const struct burst_order *order, struct buffer *out, struct error *error);

/* To free: `muster` as nodes that share this machine's files know it. */
char *burst_program(const struct burst_order *order);
/* Adds the command that each node runs. */
void burst_add_join(const struct burst_order *order, const char *program, const char *ticket_file,
                    struct strings *argv);
/* Whether one of the burst's `args` begins with one of a NULL-terminated list. */
bool burst_has_option(const struct burst_order *order, const char *const *prefixes);
/* This process's environment, less what describes the job that it runs in or steers a scheduler's commands.
 */
void burst_clean_environment(struct strings *env);
