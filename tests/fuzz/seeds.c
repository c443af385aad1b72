/* Seeds are written as code, so that the binary ones follow the product's formats. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/base/system.h"
#include "tests/fuzz/fuzz.h"

static const struct target *target;
static const char *folder;
static int count;
static bool has_failed;

static void write_seed(const struct buffer *input)
{
    char *own = path_join(folder, target->name);
    char *path = xasprintf("%s/seed-%d", own, count);
    REQUIRE(make_folders(own) == 0);
    FILE *file = fopen(path, "we");
    REQUIRE(file && fwrite(buffer_text(input), 1, input->length, file) == input->length && fclose(file) == 0);
    free(path);
    free(own);
}

void seed(enum fate fate, const struct buffer *input)
{
    count++;
    if (folder)
        write_seed(input);
    if (target->run(input) == (fate == ACCEPTED))
        return;
    printf("%s: seed %d is wrongly %s: %.200s\n", target->name, count,
           fate == ACCEPTED ? "refused" : "accepted", buffer_text(input));
    has_failed = true;
}

void seed_text(enum fate fate, const char *text)
{
    struct buffer input = {0};
    buffer_append_text(&input, text);
    seed(fate, &input);
    buffer_clear(&input);
}

void seed_examples(const char *pattern, const char *rest)
{
    /* "make check" sets this variable. */
    const char *source = getenv("srcdir");
    char *whole = xasprintf("%s/examples/%s", source ? source : ".", pattern);
    glob_t found;
    REQUIRE(glob(whole, GLOB_BRACE, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct buffer input = {0};
        FILE *file = must(fopen(found.gl_pathv[i], "re"));
        for (size_t length; (length = fread(buffer_reserve(&input, BUFSIZ), 1, BUFSIZ, file)) > 0;)
            buffer_commit(&input, length);
        fclose(file);
        buffer_append_text(&input, rest);
        seed(ACCEPTED, &input);
        buffer_clear(&input);
    }
    globfree(&found);
    free(whole);
}

bool seeds_replay(const char *destination)
{
    folder = destination;
    for (size_t i = 0; (target = fuzz_targets[i]); i++) {
        count = 0;
        target->sow();
        REQUIRE(count > 0);
    }
    return !has_failed;
}
