/* The keys of a step. */
#include "workflows/keys.h"

#include "workflows/commands.h"
#include "workflows/failures.h"
#include "workflows/indices.h"
#include "workflows/lists.h"
#include "workflows/needs.h"
#include "workflows/outputs.h"
#include "workflows/resources.h"
#include "workflows/services.h"
#include "workflows/shape.h"
#include "workflows/variables.h"

static const struct key rows[] = {
    [STEP_RUN] = {"run", NODE_TEXT | NODE_LIST, KEY_GIVES_COMMAND,
                  "Each task's command: a shell script, or a list of words.", "./solver input.dat",
                  "command commands cmd script exec executable entrypoint", commands_read_run},
    [STEP_BATCH] = {"batch", NODE_TEXT | NODE_LIST, KEY_GIVES_COMMAND,
                    "In place of run: a script that runs once, and owns all the index's resources.",
                    "muster exec ./solver", "sbatch batch-script", commands_read_run},
    [STEP_ENV] = {"env", NODE_MAP | NODE_EMPTY, 0, "Variables added to the submitter's environment.",
                  "{NAME: value}", "environment export variables vars envvars", variables_read_env},
    [STEP_SERVICE] = {"service", NODE_TEXT, 0, "Whether the step lives until those that need it have ended.",
                      "true", "daemon background sidecar", services_read},
    [STEP_START] = {"start", NODE_TEXT, 0, "The first index of count, matrix, each-row or each-line.", "1",
                    "offset first from", indices_read_start},
    [STEP_INDICES] = {"indices", NODE_TEXT | NODE_LIST, KEY_GIVES_INDICES,
                      "The step runs once for each of these numbers.", "3,7,20-30:5", "array index range",
                      indices_read},
    {"count", NODE_TEXT, KEY_GIVES_INDICES, "How many indices there are.", "100",
     "copies replicas completions repeat", indices_read_count},
    {"matrix", NODE_MAP, KEY_GIVES_INDICES, "Names with lists of values: an index for each combination.",
     "{size: [64, 128], seed: [1, 2, 3]}", "strategy sweep grid product", lists_read_matrix},
    {"each-row", NODE_TEXT | NODE_LIST, KEY_GIVES_INDICES,
     "A CSV or TSV file with a header, or a list of maps: an index for each row.", "samples.csv",
     "rows foreach for-each samples samplesheet csv", lists_read_rows},
    {"each-line", NODE_TEXT, KEY_GIVES_INDICES, "A file: an index for each line, which is in MUSTER_ITEM.",
     "inputs.txt", "lines items with-items", lists_read_lines},
    {"shell", NODE_TEXT | NODE_LIST, 0, "What runs a script, as SHELL -c SCRIPT.", "bash -euo pipefail",
     "interpreter", commands_read_shell},
    {"workdir", NODE_TEXT, 0, "The tasks' folder: relative to the workflow file, and made if missing.",
     "results", "cwd chdir dir directory working-directory working-dir", commands_read_workdir},
    {"stdout", NODE_TEXT, 0, "A file for each index's output, in place of the stored log.",
     "logs/${MUSTER_STEP}.${MUSTER_INDEX}.out", "output out log", outputs_read_stdout},
    {"stderr", NODE_TEXT, 0, "A file for each index's errors, in place of the stored log.",
     "logs/${MUSTER_STEP}.${MUSTER_INDEX}.err", "error err", outputs_read_stderr},
    {"needs", NODE_TEXT | NODE_LIST | NODE_MAP | NODE_EMPTY, 0,
     "The steps that this one waits for, and for what.", "[prepare]",
     "depends depends-on dependency dependencies deps after afterok requires", needs_read},
    {"ready", NODE_TEXT | NODE_LIST, KEY_OF_SERVICE, "A command that succeeds once the service is ready.",
     "test -S db.sock", "healthcheck probe readiness-probe", commands_read_ready},
    {"ready-timeout", NODE_TEXT, KEY_OF_SERVICE, "How long the service may take to be ready.", "5m",
     "start-period startup-timeout", services_read_ready_timeout},
    {"max-running", NODE_TEXT, 0, "The most indices that run at once.", "8",
     "max-parallel parallel parallelism concurrency throttle", resources_read_max_running},
    {"tasks", NODE_TEXT, 0, "The tasks of each index, which form one MPI world.", "4",
     "ntasks n np ranks procs nprocs processes", shape_read_tasks},
    {"nodes", NODE_TEXT, 0, "The nodes that each index's tasks are spread over.", "2",
     "nnodes num-nodes machines hosts", shape_read_nodes},
    {"tasks-per-node", NODE_TEXT, 0, "The tasks of an index on each of its nodes.", "8",
     "ntasks-per-node ppn npernode nproc-per-node mpiprocs", shape_read_tasks_per_node},
    {"group", NODE_TEXT, 0, "The only group whose nodes the step may use.", "home", "partition queue",
     shape_read_group},
    {"span-groups", NODE_TEXT, 0, "Whether one world may cover several groups.", "true", "span",
     shape_read_span_groups},
    {"cores", NODE_TEXT, 0, "The cores reserved for each task.", "2",
     "cpus cpu ncpus threads cpus-per-task cores-per-task", resources_read_cores},
    {"gpus", NODE_TEXT, 0, "The GPUs reserved for each task.", "1", "gpu ngpus gres gpus-per-task",
     resources_read_gpus},
    {"memory", NODE_TEXT | NODE_LIST, 0, "The memory reserved for each task.", "2G",
     "mem ram mem-mb mem-per-cpu", resources_read_memory},
    {"licenses", NODE_MAP | NODE_EMPTY, 0, "What each index takes from the pools in the settings.",
     "{matlab: 1}", "tokens", resources_read_licenses},
    {"gpu-visibility", NODE_TEXT, KEY_PLACES, "Whether a task sees its own GPUs, or all of its index's.",
     "index", "gpu-bind gpu-affinity", resources_read_gpu_visibility},
    {"map-by", NODE_TEXT, KEY_PLACES, "How an index's tasks are placed within a node.", "ppr:2:package",
     "map mapping distribution", resources_read_map_by},
    {"bind-to", NODE_TEXT, KEY_PLACES, "What each task is bound to.", "none",
     "bind binding cpu-bind affinity", resources_read_bind_to},
    {"timeout", NODE_TEXT, 0, "How long an attempt may run; 0 for no limit.", "1h30m",
     "time time-limit timelimit walltime runtime timeout-minutes duration", failures_read_timeout},
    {"grace", NODE_TEXT, 0, "The time between SIGTERM and SIGKILL.", "10s", "grace-period kill-wait",
     failures_read_grace},
    {"retries", NODE_TEXT, 0, "Further attempts for each index.", "2",
     "retry max-retries attempts requeue backoff-limit", failures_read_retries},
    {"retry-delay", NODE_TEXT, 0, "The wait before a further attempt.", "30s", "backoff delay retry-wait",
     failures_read_retry_delay},
    {"exit-codes", NODE_MAP | NODE_EMPTY, 0, "Exit codes that count as success, or that are not retried.",
     "{3: success, 64-78: no-retry}", "return-codes success-codes", failures_read_exit_codes},
    {"max-failures", NODE_TEXT, 0, "A count or percentage of indices; one more failure kills the step.", "5%",
     "max-errors max-fails", failures_read_max_failures},
    {"on-failure", NODE_TEXT, 0, "What a failed task kills.", "kill-step",
     "on-error continue-on-error allow-failure fail-fast keep-going kill-on-bad-exit",
     failures_read_on_failure},
    {"on-node-loss", NODE_TEXT, 0, "Whether an attempt that loses a node is made again, spending no retry.",
     "retry", "on-node-failure on-node-fail", failures_read_on_node_loss},
    {"memory-limit", 0, KEY_UNSUPPORTED, "use \"memory\", which is reserved but not enforced"},
};

_Static_assert(COUNT_OF(rows) <= MOST_KEYS, "struct keyed has a place for every key");

const struct key_table step_keys = {rows, COUNT_OF(rows)};
