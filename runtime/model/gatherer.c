#include "runtime/model/gatherer.h"

const char *const gatherer_names[GATHERER_COUNT + 1] = {"auto", "rusage", "proc", "cgroup"};
