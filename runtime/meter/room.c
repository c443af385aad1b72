#include "runtime/meter/room.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "runtime/keeper/cgroups.h"
#include "runtime/meter/cgroup.h"

#define LEAST_MARGIN (INT64_C(16) << 20)
#define MOST_MARGIN (INT64_C(512) << 20)
#define ENDLESS (INT64_MAX / 4)

struct enclosure {
    char *folder;
    struct kernel_file limit, stat;
};

struct room_reader {
    struct kernel_file meminfo;
    const struct cgroup_dialect *dialect;
    struct enclosure *enclosures; /* this process's memory cgroup and those above it */
    size_t count;
};

struct room_reader *room_reader_create(void)
{
    struct room_reader *reader = xcalloc(1, sizeof *reader);
    bool unified = false;
    char *folder = cgroups_own_folder("memory", &unified);
    reader->dialect = cgroup_dialect(unified);
    for (; folder && strlen(folder) >= strlen(CGROUP_ROOT) + !unified; *strrchr(folder, '/') = '\0')
        ARRAY_PUSH(reader->enclosures, reader->count)->folder = xstrdup(folder);
    free(folder);
    return reader;
}

void room_reader_destroy(struct room_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < reader->count; i++) {
        kernel_file_close(&reader->enclosures[i].limit);
        kernel_file_close(&reader->enclosures[i].stat);
        free(reader->enclosures[i].folder);
    }
    kernel_file_close(&reader->meminfo);
    free(reader->enclosures);
    free(reader);
}

static int64_t margin_bytes(struct room room)
{
    return MAX(LEAST_MARGIN, MIN(room.total_bytes / 16, MOST_MARGIN));
}

int64_t room_spare_bytes(struct room room)
{
    return room.free_bytes - margin_bytes(room);
}

struct room room_read(struct room_reader *reader, struct buffer *text)
{
    struct room room = {ENDLESS, ENDLESS};
    if (kernel_file_read(&reader->meminfo, text, "/proc/meminfo"))
        room = (struct room){(kernel_field(text, "MemTotal:") + kernel_field(text, "SwapTotal:")) << 10,
                             (kernel_field(text, "MemAvailable:") + kernel_field(text, "SwapFree:")) << 10};
    int64_t machine_bytes = room.total_bytes;
    for (size_t i = 0; i < reader->count; i++) {
        struct enclosure *group = &reader->enclosures[i];
        kernel_file_read(&group->limit, text, "%s/%s", group->folder, reader->dialect->limit);
        int64_t limit = kernel_number(text);
        if (limit <= 0 || limit >= machine_bytes ||
            !kernel_file_read(&group->stat, text, "%s/memory.stat", group->folder))
            continue;
        struct room inner = {limit, limit - kernel_field(text, reader->dialect->anonymous_key) -
                                        kernel_field(text, reader->dialect->shared_key)};
        if (room_spare_bytes(inner) < room_spare_bytes(room))
            room = inner;
    }
    return room;
}

bool room_blames_tasks(struct room room, int64_t excess_bytes, int64_t foreign_growth_bytes)
{
    int64_t spare = room_spare_bytes(room);
    return spare < 0 && spare + excess_bytes >= margin_bytes(room) && excess_bytes > foreign_growth_bytes;
}
