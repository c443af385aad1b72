#include "tests/fuzz/fuzz.h"

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct target *const fuzz_targets[] = {
    &frames_target,   &hosts_target, &journal_target, &launch_target,   &logs_target, &pmi_target,
    &settings_target, &sheet_target, &words_target,   &workflow_target, NULL};

static const struct buffer *file_contents;

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

struct parts parts_split(const struct buffer *input)
{
    struct parts parts = {0};
    const char *next = buffer_text(input);
    const char *end = next + input->length;
    for (int i = 0; i < MOST_PARTS; i++) {
        const char *mark = memmem(next, (size_t)(end - next), NEXT_PART, strlen(NEXT_PART));
        size_t length = (size_t)((mark ? mark : end) - next);
        memcpy(buffer_reserve(&parts.of[i], length), next, length);
        buffer_commit(&parts.of[i], length);
        next = mark ? mark + strlen(NEXT_PART) : end;
    }
    return parts;
}

void parts_clear(struct parts *parts)
{
    for (int i = 0; i < MOST_PARTS; i++)
        buffer_clear(&parts->of[i]);
}

void files_hold(const struct buffer *contents)
{
    file_contents = contents;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__typeof__(buffer_read_file) __wrap_buffer_read_file, __wrap_buffer_read_plain_file;
__typeof__(getaddrinfo) __wrap_getaddrinfo;

int __wrap_buffer_read_file(struct buffer *buffer, const char *path, size_t limit, struct error *error)
{
    if (!file_contents || file_contents->length > limit)
        return error_set(error, "cannot read %s", path);
    memcpy(buffer_reserve(buffer, file_contents->length), buffer_text(file_contents), file_contents->length);
    buffer_commit(buffer, file_contents->length);
    return 0;
}

int __wrap_buffer_read_plain_file(struct buffer *buffer, const char *path, size_t limit, struct error *error)
{
    return __wrap_buffer_read_file(buffer, path, limit, error);
}

int __wrap_getaddrinfo(const char *host, const char *port, const struct addrinfo *wanted,
                       struct addrinfo **found)
{
    (void)host;
    (void)port;
    (void)wanted;
    (void)found;
    return EAI_NONAME;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

bool bytes_equal(const struct buffer *a, const struct buffer *b)
{
    return a->length == b->length && memcmp(buffer_text(a), buffer_text(b), a->length) == 0;
}

void require_round_trip(const struct form *form, void *value)
{
    struct buffer first = {0}, second = {0};
    struct wire wire = wire_writer(&first);
    form->transfer(&wire, value);
    void *copy = xcalloc(1, form->size);
    wire = wire_reader(first.data, first.length);
    form->transfer(&wire, copy);
    REQUIRE(wire_finish(&wire));
    wire = wire_writer(&second);
    form->transfer(&wire, copy);
    REQUIRE(bytes_equal(&first, &second));
    form->clear(copy);
    free(copy);
    buffer_clear(&first);
    buffer_clear(&second);
}
