/* Where this process's control groups are, and the removal of those that an agent made beneath them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

/* In an agent's own group on cgroup v2: where its processes go when they must leave the group above. */
#define CGROUP_REFUGE "agent"

/* The folder, to free, of this process's group for a controller: in that controller's own tree, else the
 * unified one, which is also what "" asks for. NULL if there is neither. */
char *cgroups_own_folder(const char *controller, bool *unified);

/* These two return -1 with errno. */
int cgroups_write(const char *folder, const char *file, const char *text);
int cgroups_move_all(const char *from, const char *to);

/* Removes a group with those beneath it. Returns false if it remains, as it does while it has a process. */
bool cgroups_remove_folder(const char *folder);

/* Removes the groups called `name` beneath this process's own, after their tasks have gone. */
void cgroups_remove(const char *name);
