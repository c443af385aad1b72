/* Usage: mpi_dynamic ACTION [ARGUMENT...]
 * Uses what MPI offers beyond one fixed world. `actions` lists what it can do. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *self;
static int rank;
static int size;
static MPI_Comm parent;

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

/* -1 if it is not set. */
static int attribute(int key)
{
    int *value;
    int found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
    return found ? *value : -1;
}

/* Counts both sides by a reduction, and parts from the other. */
static int meet(MPI_Comm *other)
{
    MPI_Comm both;
    int count = 1;
    MPI_Intercomm_merge(*other, 0, &both);
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, both);
    MPI_Comm_free(&both);
    MPI_Comm_disconnect(other);
    return count;
}

static void report_meeting(const char *who, MPI_Comm *other)
{
    int count = meet(other);
    if (rank == 0)
        printf("%s: %d together\n", who, count);
}

static void attributes(char **words)
{
    printf("%s: rank %d of %d, program %d, universe %d\n", words[0], rank, size, attribute(MPI_APPNUM),
           attribute(MPI_UNIVERSE_SIZE));
}

/* MPICH's ports are not needed for this, and any text will do for one. */
static void names(char **words)
{
    char port[MPI_MAX_PORT_NAME] = "somewhere";
    if (rank == 0)
        MPI_Publish_name(words[0], MPI_INFO_NULL, port);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        memset(port, 0, sizeof port);
        MPI_Lookup_name(words[0], MPI_INFO_NULL, port);
        printf("found %s\n", port);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Unpublish_name(words[0], MPI_INFO_NULL, port);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    if (rank == 1 && MPI_Lookup_name(words[0], MPI_INFO_NULL, port) != MPI_SUCCESS)
        puts("then it was gone");
}

/* The even ranks accept the odd ones. */
static void connect_halves(char **words)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm half;
    MPI_Comm other;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    if (rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Publish_name(words[0], MPI_INFO_NULL, port);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        MPI_Lookup_name(words[0], MPI_INFO_NULL, port);
    if (rank % 2)
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, half, &other);
    else
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, half, &other);
    report_meeting("halves", &other);
    MPI_Comm_free(&half);
}

/* Words: COUNT PROGRAM [ARGUMENT...] */
static void spawn(char **words)
{
    MPI_Comm children;
    MPI_Comm_spawn(words[1], words + 2, number(words[0]), MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                   MPI_ERRCODES_IGNORE);
    report_meeting("spawn", &children);
}

/* Words: FOLDER. One task, and then two in that folder with a variable of their own. */
static void spawn_multiple(char **words)
{
    MPI_Info infos[2] = {MPI_INFO_NULL};
    MPI_Comm children;
    MPI_Info_create(&infos[1]);
    MPI_Info_set(infos[1], "wdir", words[0]);
    MPI_Info_set(infos[1], "env", "COLOUR=red");
    char **arguments[] = {(char *[]){"surroundings", "one word", NULL},
                          (char *[]){"surroundings", "b=c", NULL}};
    MPI_Comm_spawn_multiple(2, (char *[]){self, self}, arguments, (int[]){1, 2}, infos, 0, MPI_COMM_WORLD,
                            &children, MPI_ERRCODES_IGNORE);
    MPI_Info_free(&infos[1]);
    report_meeting("spawn", &children);
}

/* Has rank `left` - 1 spawn one task, merges it in, and goes on with the next lower rank. */
static void grow_from(MPI_Comm all, int left)
{
    MPI_Comm child;
    MPI_Comm more;
    char rest[16];
    int count = 1;
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, all);
    if (left == 0) {
        if (rank == 0 && parent == MPI_COMM_NULL)
            printf("grown to %d\n", count);
        return;
    }
    snprintf(rest, sizeof rest, "%d", left - 1);
    MPI_Comm_spawn(self, (char *[]){"grow", rest, NULL}, 1, MPI_INFO_NULL, left - 1, all, &child,
                   MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(child, 0, &more);
    grow_from(more, left - 1);
    MPI_Comm_free(&more);
    meet(&child);
}

/* Words: COUNT */
static void grow(char **words)
{
    MPI_Comm all;
    if (parent == MPI_COMM_NULL)
        MPI_Comm_dup(MPI_COMM_WORLD, &all);
    else
        MPI_Intercomm_merge(parent, 1, &all);
    grow_from(all, number(words[0]));
    MPI_Comm_free(&all);
}

static void surroundings(char **words)
{
    char folder[4096];
    const char *colour = getenv("COLOUR");
    printf("%s: rank %d, program %d, in %s, %s, %s\n", words[0], rank, attribute(MPI_APPNUM),
           getcwd(folder, sizeof folder), colour ? colour : "plain", getchar() == EOF ? "no input" : "input");
}

/* Words: abort | segfault | leave. The last rank does that. */
static void fail(char **words)
{
    if (rank != size - 1)
        return;
    if (strcmp(words[0], "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 42);
    if (strcmp(words[0], "segfault") == 0) {
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
    _Exit(0);
}

/* Words: COMMAND. It runs once the parents have been told goodbye. */
static void outlive(char **words)
{
    meet(&parent);
    MPI_Finalize();
    execvp(words[0], words);
    _Exit(1);
}

static int use_session(void)
{
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    MPI_Session session;
    MPI_Group group;
    MPI_Comm all;
    int count = 1;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "muster.test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, all);
    printf("a session of %d\n", count);
    MPI_Comm_free(&all);
    MPI_Group_free(&group);
    return MPI_Session_finalize(&session);
#else
    return 1;
#endif
}

static const struct {
    const char *name;
    void (*run)(char **words);
} actions[] = {
    {"attributes", attributes},
    {"names", names},
    {"connect", connect_halves},
    {"spawn", spawn},
    {"spawn-multiple", spawn_multiple},
    {"grow", grow},
    {"surroundings", surroundings},
    {"fail", fail},
    {"outlive", outlive},
};

int main(int argc, char **argv)
{
    self = argv[0];
    setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
    if (strcmp(argv[1], "session") == 0)
        return use_session();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_get_parent(&parent);
    for (size_t i = 0; i < sizeof actions / sizeof *actions; i++)
        if (strcmp(argv[1], actions[i].name) == 0)
            actions[i].run(argv + 2);
    if (parent != MPI_COMM_NULL)
        meet(&parent);
    MPI_Finalize();
    return 0;
}
