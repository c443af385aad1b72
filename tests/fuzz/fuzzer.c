/* libFuzzer's way in, to the target that FUZZ_TARGET names. */
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct target *find_target(const char *name)
{
    const struct target *const *target = fuzz_targets;
    while (name && *target && strcmp((*target)->name, name) != 0)
        target++;
    REQUIRE(name && *target);
    return *target;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct target *target;
    if (!target)
        target = find_target(getenv("FUZZ_TARGET"));
    /* With no room to spare, so that the sanitizer sees a read past the NUL. */
    struct buffer input = {xcalloc(size + 1, 1), size, size + 1};
    memcpy(input.data, data, size);
    target->run(&input);
    buffer_clear(&input);
    return 0;
}
