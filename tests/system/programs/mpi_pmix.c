/* Usage: mpi_pmix part | group | fetch | stranger | gone
 * Asks of PMIx directly what an MPI library asks only at times. Every rank first puts its number. */
#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEY "test.number"
#define MOST_RANKS 16

static pmix_proc_t self;
static uint32_t size;

static void check(pmix_status_t status, const char *what)
{
    if (status != PMIX_SUCCESS) {
        fprintf(stderr, "rank %u: %s: %s\n", self.rank, what, PMIx_Error_string(status));
        exit(1);
    }
}

static pmix_proc_t peer(pmix_rank_t rank)
{
    pmix_proc_t name = self;
    name.rank = rank;
    return name;
}

static pmix_info_t flag(const char *key)
{
    pmix_info_t info = {0};
    check(PMIx_Info_load(&info, key, &(bool){true}, PMIX_BOOL), key);
    return info;
}

static pmix_value_t *get(pmix_rank_t rank, const char *key, const pmix_info_t *how)
{
    pmix_proc_t name = peer(rank);
    pmix_value_t *value = NULL;
    check(PMIx_Get(&name, key, how, how ? 1 : 0, &value), key);
    return value;
}

/* Every other rank, this one among them. Returns how many. */
static size_t list_half(pmix_proc_t *half)
{
    size_t count = 0;
    for (pmix_rank_t rank = self.rank % 2; rank < size && count < MOST_RANKS; rank += 2)
        half[count++] = peer(rank);
    return count;
}

/* The data must come with the fence, since the server is told not to fetch it. */
static void part(void)
{
    pmix_proc_t half[MOST_RANKS];
    size_t count = list_half(half);
    pmix_info_t collect = flag(PMIX_COLLECT_DATA), at_once = flag(PMIX_IMMEDIATE);
    check(PMIx_Fence(half, count, &collect, 1), "fence");
    uint32_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += get(half[i].rank, KEY, &at_once)->data.uint32;
    check(PMIx_Connect(half, count, NULL, 0), "connect");
    check(PMIx_Disconnect(half, count, NULL, 0), "disconnect");
    printf("%u: %u\n", self.rank, sum);
}

static void group(void)
{
    pmix_proc_t half[MOST_RANKS];
    size_t count = list_half(half), result_count = 0;
    pmix_info_t wanted = flag(PMIX_GROUP_ASSIGN_CONTEXT_ID), *results = NULL;
    const char *name = self.rank % 2 ? "odd" : "even";
    check(PMIx_Group_construct(name, half, count, &wanted, 1, &results, &result_count), "construct");
    for (size_t i = 0; i < result_count; i++)
        if (PMIX_CHECK_KEY(&results[i], PMIX_GROUP_CONTEXT_ID))
            printf("%s %zu\n", name, results[i].value.data.size);
    check(PMIx_Group_destruct(name, NULL, 0), "destruct");
}

/* With no fence before it. */
static void fetch(void)
{
    pmix_rank_t next = (self.rank + 1) % size;
    printf("%u: %u on %s\n", self.rank, get(next, KEY, NULL)->data.uint32,
           get(next, PMIX_HOSTNAME, NULL)->data.string);
}

/* The last rank spawns a world, of which rank 0 then learns no more than the name. */
static void stranger(char *program)
{
    if (self.rank == size - 1) {
        pmix_nspace_t name;
        pmix_info_t news = {0};
        pmix_app_t app = {.cmd = program, .argv = (char *[]){program, "idle", NULL}, .maxprocs = 2};
        check(PMIx_Spawn(NULL, 0, &app, 1, name), "spawn");
        check(PMIx_Info_load(&news, "child", name, PMIX_STRING), "load");
        check(PMIx_Publish(&news, 1), "publish");
    }
    if (self.rank != 0)
        return;
    pmix_pdata_t found = {.key = "child"};
    pmix_info_t patiently = flag(PMIX_WAIT);
    check(PMIx_Lookup(&found, 1, &patiently, 1), "lookup");
    pmix_proc_t child;
    pmix_value_t *value = NULL;
    for (pmix_rank_t rank = 0; rank < 2; rank++) {
        PMIX_LOAD_PROCID(&child, found.value.data.string, rank);
        check(PMIx_Get(&child, KEY, NULL, 0, &value), KEY);
        printf("child %u\n", value->data.uint32);
    }
    child.rank = PMIX_RANK_WILDCARD;
    check(PMIx_Get(&child, PMIX_JOB_SIZE, NULL, 0, &value), PMIX_JOB_SIZE);
    printf("of %u\n", value->data.uint32);
}

/* Rank 1 is no PMIx client, and ends. */
static void gone(void)
{
    pmix_proc_t other = peer(1);
    pmix_value_t *value = NULL;
    puts(PMIx_Get(&other, KEY, NULL, 0, &value) == PMIX_ERR_NOT_FOUND ? "not found" : "something else");
}

int main(int argc, char **argv)
{
    const char *action = argc == 2 ? argv[1] : "";
    check(PMIx_Init(&self, NULL, 0), "init");
    size = get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, NULL)->data.uint32;
    check(PMIx_Put(PMIX_GLOBAL, KEY, &(pmix_value_t){.type = PMIX_UINT32, .data.uint32 = self.rank}), "put");
    check(PMIx_Commit(), "commit");
    if (strcmp(action, "part") == 0)
        part();
    else if (strcmp(action, "group") == 0)
        group();
    else if (strcmp(action, "fetch") == 0)
        fetch();
    else if (strcmp(action, "stranger") == 0)
        stranger(argv[0]);
    if (strcmp(action, "gone") == 0)
        gone();
    else
        check(PMIx_Fence(NULL, 0, NULL, 0), "last fence");
    check(PMIx_Finalize(NULL, 0), "finalize");
    return 0;
}
