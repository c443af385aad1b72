/* What the fuzz targets share. docs/contributing.md says how to run them. */
#pragma once

#include "runtime/base/wire.h"

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

struct target {
    const char *name;
    /* Aborts if a property does not hold. Returns whether the product accepted the input. */
    bool (*run)(const struct buffer *input);
    /* Calls seed() for each of the inputs that fuzzing starts from. */
    void (*sow)(void);
};

/* Ends with NULL. */
extern const struct target *const fuzz_targets[];
extern const struct target frames_target, hosts_target, journal_target, launch_target, logs_target,
    pmi_target, settings_target, sheet_target, words_target, workflow_target;

enum fate {
    REFUSED,
    ACCEPTED
};

void seed(enum fate fate, const struct buffer *input);
void seed_text(enum fate fate, const char *text);
/* Each file of examples/ that matches, followed by `rest`. */
void seed_examples(const char *pattern, const char *rest);
/* Runs every target over its seeds, and returns whether each met its fate. Unless `destination` is NULL, it
 * writes them there, into a folder for each target. */
bool seeds_replay(const char *destination);

/* An input may have several parts, with this between them. Those that it lacks are empty. */
#define NEXT_PART "\n%%\n"
#define MOST_PARTS 4

struct parts {
    struct buffer of[MOST_PARTS];
};

struct parts parts_split(const struct buffer *input);
void parts_clear(struct parts *parts);

/* The product opens no path that an input names: every file that it reads has these bytes, or with NULL is
 * missing. Nor does it look any host up. */
void files_hold(const struct buffer *contents);

bool bytes_equal(const struct buffer *a, const struct buffer *b);

/* A structure that travels as bytes. */
struct form {
    size_t size;
    void (*transfer)(struct wire *wire, void *value);
    void (*clear)(void *value);
};

/* Defines NAME_form, for `struct NAME` and NAME_transfer(). */
#define FORM(name, release)                                     \
    static void transfer_##name(struct wire *wire, void *value) \
    {                                                           \
        name##_transfer(wire, value);                           \
    }                                                           \
    static void clear_##name(void *value)                       \
    {                                                           \
        release((struct name *)value);                          \
    }                                                           \
    static const struct form name##_form = {sizeof(struct name), transfer_##name, clear_##name};

/* Requires that the value, once written, can be read, and is then written as the same bytes. */
void require_round_trip(const struct form *form, void *value);
