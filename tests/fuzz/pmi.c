/* What the only rank of a world writes to PMI-1 after its introduction. It goes over a socket pair, and both
 * muster-pmix and spawned tasks are refused. */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime/wireup/pmi_line.h"
#include "runtime/wireup/pmi_server.h"
#include "tests/fuzz/fuzz.h"

#define WORLD "fuzzed"

struct hearing {
    struct world *world;
    struct buffer fence;
    bool is_in_fence;
    bool is_broken;
    int programs; /* that have joined and not finalized */
};

static int on_start_server(void *context, int fd, struct error *error)
{
    (void)context;
    (void)fd;
    return error_set(error, "there is no server");
}

static struct world *on_spawn(void *context, struct spawn_request *request, struct error *error)
{
    (void)context;
    REQUIRE(spawn_request_tasks(request) > 0);
    for (size_t i = 0; i < request->program_count; i++)
        REQUIRE(request->programs[i].argv.count > 0);
    error_format(error, "nothing is spawned");
    return NULL;
}

static void on_joined(void *context, int rank)
{
    REQUIRE(rank == 0 && ((struct hearing *)context)->programs++ == 0);
}

static void on_finalized(void *context, int rank)
{
    REQUIRE(rank == 0 && ((struct hearing *)context)->programs-- == 1);
}

static void on_aborted(void *context, int rank, int code)
{
    (void)code;
    on_finalized(context, rank);
}

static void on_fence(void *context, const char *data, size_t length)
{
    struct hearing *hearing = context;
    buffer_append(&hearing->fence, data, length);
    hearing->is_in_fence = true;
}

static void on_broken(void *context, const char *why)
{
    REQUIRE(*why);
    ((struct hearing *)context)->is_broken = true;
}

/* Each reply is itself made of lines that a client can parse. */
static void exchange(struct hearing *hearing, int fd, const char *data, size_t length)
{
    send(fd, data, length, MSG_NOSIGNAL);
    world_poll(hearing->world);
    if (hearing->is_in_fence)
        world_fence_done(hearing->world, buffer_text(&hearing->fence), hearing->fence.length);
    hearing->is_in_fence = false;
    buffer_clear(&hearing->fence);
    char replies[2 * PMI_LINE_LIMIT];
    ssize_t count = recv(fd, replies, sizeof replies, 0);
    for (const char *next = replies, *end; count > 0 && next < replies + count; next = end + 1) {
        struct pmi_line line;
        end = memchr(next, '\n', (size_t)(replies + count - next));
        REQUIRE(end && pmi_line_parse(&line, next, (size_t)(end - next), &(struct error){0}) == 0);
    }
}

static void converse(struct hearing *hearing, const struct buffer *input)
{
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    pmi_server_adopt(world_pmi(hearing->world), ends[0]);
    char *introduction = xasprintf("cmd=initack pmiid=%d\n", pmi_first_id(WORLD));
    exchange(hearing, ends[1], introduction, strlen(introduction));
    free(introduction);
    for (size_t at = 0, length; at < input->length; at += length) {
        const char *end = memchr(input->data + at, '\n', input->length - at);
        length = end ? (size_t)(end - input->data) + 1 - at : input->length - at;
        exchange(hearing, ends[1], input->data + at, length);
    }
    close(ends[1]);
}

static bool run(const struct buffer *input)
{
    static const struct world_handler handler = {on_start_server,    on_spawn,   on_joined,
                                                 on_finalized,       on_aborted, .fence = on_fence,
                                                 .broken = on_broken};
    struct layout layout = {&(struct placed_task){.cores = 1}, 1, 1};
    struct event_base *base = must(event_base_new());
    struct scratch scratch;
    scratch_name(&scratch);
    struct wireup *wireup = wireup_create(base, &scratch, &handler);
    struct hearing hearing = {0};
    hearing.world = must(world_create(wireup, WORLD, &layout, 0, &hearing, &(struct error){0}));
    converse(&hearing, input);
    world_destroy(hearing.world);
    wireup_destroy(wireup);
    scratch_remove(&scratch);
    event_base_free(base);
    return !hearing.is_broken;
}

static void sow(void)
{
    seed_text(ACCEPTED,
              "cmd=init pmi_version=1 pmi_subversion=1\ncmd=get_maxes\ncmd=get_appnum\n"
              "cmd=get_my_kvsname\ncmd=get_universe_size\ncmd=put key=a value=x\\ y\ncmd=barrier_in\n"
              "cmd=get key=a\ncmd=get key=PMI_process_mapping\ncmd=finalize\n");
    seed_text(ACCEPTED, "cmd=publish_name service=s port=p\ncmd=lookup_name service=s\n"
                        "cmd=unpublish_name service=s\ncmd=abort exitcode=-3\n");
    seed_text(REFUSED,
              "mcmd=spawn\nnprocs=2\nexecname=x\ntotspawns=1\narg1=a\npreput_key_0=k\npreput_val_0=v\n"
              "info_key_0=env\ninfo_val_0=A=1\ninfo_key_1=wdir\ninfo_val_1=w\nendcmd\n");
}

const struct target pmi_target = {"pmi", run, sow};
