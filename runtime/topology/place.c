#include "runtime/topology/place.h"

void place(const struct machine *machine, const struct idset *cores, const int *counts, size_t programs,
           struct layout *layout)
{
    for (size_t program = 0; program < programs; program++)
        for (int i = 0; i < counts[program]; i++)
            ARRAY_PUSH(layout->tasks, layout->size)->program = (int)program;
    int tasks = (int)layout->size;
    int share = tasks ? (int)idset_count(cores) / tasks : 0;
    bool bindable = machine_core(machine, 0);

    layout->node_count = 1;
    layout->oversubscribed = share == 0 || !bindable;
    int64_t core = IDSET_NONE;
    for (int rank = 0; rank < tasks; rank++) {
        struct placed_task *task = &layout->tasks[rank];
        task->local_rank = rank;
        task->cores = share ? share : 1;
        if (layout->oversubscribed)
            continue;
        task->cpus = must(hwloc_bitmap_alloc());
        for (int i = 0; i < share; i++) {
            core = idset_next(cores, core);
            hwloc_bitmap_or(task->cpus, task->cpus, machine_core(machine, (int)core));
        }
    }
}
