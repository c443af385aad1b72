/* A burst as an Indexed Job, whose pods are the nodes, and a Secret of the same name that holds the ticket.
 */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/providers/burst_kinds.h"

#define TICKET_FOLDER "/run/muster"
#define TICKET_KEY "ticket"
#define RETRIES_PER_NODE 6

/* The functions that build JSON give NULL for text that is not UTF-8, and json_pack() passes that on. */

static json_t *map_of(const struct strings *pairs)
{
    json_t *map = must(json_object());
    for (size_t i = 0; i < pairs->count; i++) {
        char *name = xstrndup(pairs->items[i], strcspn(pairs->items[i], "="));
        json_object_set_new(map, name, json_string(env_get(pairs, name)));
        free(name);
    }
    return map;
}

/* A kubelet expands "$(NAME)" in a command, and makes "$" of "$$". */
static json_t *command_of(const struct burst_order *order)
{
    struct strings argv = {0};
    const char *program = order->settings.program;
    burst_add_join(order, program ? program : "muster", TICKET_FOLDER "/" TICKET_KEY, &argv);
    json_t *command = must(json_array());
    for (size_t i = 0; i < argv.count; i++) {
        struct buffer word = {0};
        for (const char *next = argv.items[i]; *next; next++)
            buffer_printf(&word, *next == '$' ? "$%c" : "%c", *next);
        json_array_append_new(command, json_string(buffer_text(&word)));
        buffer_clear(&word);
    }
    strings_clear(&argv);
    return command;
}

static json_t *labels_of(const struct burst_order *order)
{
    return json_pack("{ss ss}", "app.kubernetes.io/name", "muster", "app.kubernetes.io/instance",
                     order->name);
}

static json_t *metadata_of(const struct burst_order *order)
{
    return json_pack("{ss ss* so}", "name", order->name, "namespace", order->settings.pod.namespace, "labels",
                     labels_of(order));
}

static void mount(json_t *volumes, json_t *mounts, const char *path, const char *kind, json_t *source)
{
    char *name = xasprintf("volume-%zu", json_array_size(volumes));
    json_array_append_new(volumes, json_pack("{ss so}", "name", name, kind, source));
    json_array_append_new(mounts, json_pack("{ss ss}", "name", name, "mountPath", path));
    free(name);
}

static json_t *pod_of(const struct burst_order *order)
{
    const struct pod_settings *pod = &order->settings.pod;
    json_t *volumes = must(json_array());
    json_t *mounts = must(json_array());
    mount(volumes, mounts, TICKET_FOLDER, "secret", json_pack("{ss}", "secretName", order->name));
    /* A container's own is too small for MPI. */
    mount(volumes, mounts, "/dev/shm", "emptyDir", json_pack("{ss}", "medium", "Memory"));
    for (size_t i = 0; i < pod->volumes.count; i++) {
        const char *pair = pod->volumes.items[i];
        mount(volumes, mounts, env_get(&pod->volumes, pair), "persistentVolumeClaim",
              json_pack("{ss%}", "claimName", pair, strcspn(pair, "=")));
    }
    json_t *container = json_pack("{ss ss so s{so so} so}", "name", "node", "image", pod->image, "command",
                                  command_of(order), "resources", "requests", map_of(&pod->resources),
                                  "limits", map_of(&pod->resources), "volumeMounts", mounts);
    return json_pack("{ss sb ss* so s[o] so}", "restartPolicy", "Never", "automountServiceAccountToken",
                     pod->service_account != NULL, "serviceAccountName", pod->service_account, "nodeSelector",
                     map_of(&pod->node_selector), "containers", container, "volumes", volumes);
}

/* Failures count against one index, and evictions against none, so no pod's end takes the others. */
static json_t *job_of(const struct burst_order *order)
{
    json_t *policy = json_pack("{s[{ss s[{ss ss}]}]}", "rules", "action", "Ignore", "onPodConditions", "type",
                               "DisruptionTarget", "status", "True");
    json_t *template = json_pack("{s{so} so}", "metadata", "labels", labels_of(order), "spec", pod_of(order));
    json_t *spec = json_pack("{ss si si si so so}", "completionMode", "Indexed", "completions", order->nodes,
                             "parallelism", order->nodes, "backoffLimitPerIndex", RETRIES_PER_NODE,
                             "podFailurePolicy", policy, "template", template);
    return json_pack("{ss ss so so}", "apiVersion", "batch/v1", "kind", "Job", "metadata", metadata_of(order),
                     "spec", spec);
}

static json_t *secret_of(const struct burst_task *task)
{
    return json_pack("{ss ss so s{ss}}", "apiVersion", "v1", "kind", "Secret", "metadata",
                     metadata_of(task->order), "stringData", TICKET_KEY, task->ticket);
}

static void begin(const struct burst_order *order, struct errand *errand, char *const *words)
{
    strings_add(&errand->argv, "kubectl");
    strings_extend(&errand->argv, order->settings.args.items);
    if (order->settings.pod.namespace)
        strings_printf(&errand->argv, "--namespace=%s", order->settings.pod.namespace);
    strings_extend(&errand->argv, words);
}

/* Applied by the client, the ticket would be copied into an annotation. */
static int compose(const struct burst_task *task, struct errand *errand, struct error *error)
{
    json_t *list = json_pack("{ss ss s[oo]}", "apiVersion", "v1", "kind", "List", "items", secret_of(task),
                             job_of(task->order));
    if (!list)
        return error_set(error, "the ticket is not UTF-8, so it cannot be put in a Secret");
    char *text = must(json_dumps(list, JSON_INDENT(2)));
    buffer_printf(&errand->input, "%s\n", text);
    free(text);
    json_decref(list);
    begin(task->order, errand, (char *[]){"apply", "--server-side", "-f", "-", NULL});
    return 0;
}

static enum burst_result judge(const struct burst_order *order, const struct buffer *answer,
                               struct error *error)
{
    json_t *job = json_loadb(answer->data, answer->length, 0, NULL);
    enum burst_result result = job ? BURST_OK : BURST_FAILED;
    if (!job)
        error_format(error, "kubectl's answer about Job %s is not JSON: check the burst's \"args\"",
                     order->name);
    json_t *conditions = json_object_get(json_object_get(job, "status"), "conditions");
    for (size_t i = 0; i < json_array_size(conditions); i++) {
        const char *type = "", *status = "", *message = "no reason was given";
        json_unpack(json_array_get(conditions, i), "{ss ss s?s}", "type", &type, "status", &status, "message",
                    &message);
        if (strcmp(status, "True") == 0 && (strcmp(type, "Failed") == 0 || strcmp(type, "Complete") == 0)) {
            error_format(error, "Job %s has ended as %s: %s", order->name, type, message);
            result = BURST_GONE;
        }
    }
    json_decref(job);
    return result;
}

static enum burst_result check(const struct burst_task *task, struct error *error)
{
    const struct burst_order *order = task->order;
    struct errand errand = {0};
    begin(order, &errand,
          (char *[]){"get", "jobs.batch", order->name, "--ignore-not-found", "--output=json", NULL});
    enum burst_result result = BURST_FAILED;
    if (errand_run(&errand, error) == 0)
        result = errand.answer.length ? judge(order, &errand.answer, error) : BURST_GONE;
    errand_clear(&errand);
    return result;
}

static int stop(const struct burst_task *task, struct error *error)
{
    struct errand errand = {0};
    begin(task->order, &errand,
          (char *[]){"delete", "jobs.batch,secrets", task->order->name, "--ignore-not-found", "--wait=false",
                     NULL});
    return errand_finish(&errand, error);
}

const struct burst_kind kubernetes_bursts = {false, compose, check, stop};
