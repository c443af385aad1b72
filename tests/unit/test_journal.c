#include "tests/unit/unit.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/store/journal.h"

static int fds[2];
static struct journal *journal;

static struct buffer reopen(void)
{
    struct buffer contents = {0};
    journal_close(journal);
    journal = journal_open(fds, &contents);
    return contents;
}

static void assert_holds(const char *text)
{
    struct buffer contents = reopen();
    assert_string_equal(buffer_text(&contents), text);
    buffer_clear(&contents);
}

static int set_up(void **state)
{
    (void)state;
    for (int i = 0; i < 2; i++)
        fds[i] = memfd_create("journal", 0);
    assert_holds("");
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    journal_close(journal);
    journal = NULL;
    return close(fds[0]) | close(fds[1]);
}

static void append(const char *text)
{
    assert_int_equal(journal_append(journal, text, strlen(text)), 0);
}

static void restart(const char *text)
{
    assert_int_equal(journal_restart(journal, text, strlen(text), true), 0);
}

static off_t size_of(int fd)
{
    return lseek(fd, 0, SEEK_END);
}

static int file_in_use(void)
{
    assert_true(size_of(fds[0]) == 0 || size_of(fds[1]) == 0);
    return fds[size_of(fds[0]) == 0];
}

static void flip(int fd, off_t at)
{
    char byte;
    assert_int_equal(pread(fd, &byte, 1, at), 1);
    byte ^= 0x10;
    assert_int_equal(pwrite(fd, &byte, 1, at), 1);
}

TEST(holds_what_came_since_the_last_restart)
{
    uint64_t seed = 1;
    struct buffer expected = {0};
    for (int round = 0; round < 2000; round++) {
        char piece[300] = "";
        for (int64_t i = random_below(&seed, sizeof piece); i-- > 0;)
            piece[i] = (char)('a' + random_below(&seed, 26));
        int64_t choice = random_below(&seed, 20);
        if (choice < 3)
            buffer_clear(&expected);
        if (choice == 0)
            journal_discard(journal);
        else if (choice < 3)
            restart(piece);
        else
            append(piece);
        buffer_append_text(&expected, choice == 0 ? "" : piece);
        if (random_below(&seed, 3) == 0)
            assert_holds(buffer_text(&expected));
    }
    buffer_clear(&expected);
}

TEST(a_torn_tail_is_ignored_and_written_over)
{
    restart("first ");
    off_t whole = size_of(file_in_use());
    append("second piece");
    for (off_t length = size_of(file_in_use()) - 1; length >= whole; length--) {
        assert_int_equal(ftruncate(file_in_use(), length), 0);
        assert_holds("first ");
        append("second piece");
        assert_holds("first second piece");
    }
}

TEST(nothing_after_damage_comes_back)
{
    for (off_t at = 0;; at++) {
        restart("one ");
        off_t start = size_of(file_in_use());
        append("twenty-two ");
        if (start + at == size_of(file_in_use()))
            break;
        append("three");
        flip(file_in_use(), start + at);
        assert_holds("one ");
        append("twenty-two ");
        assert_holds("one twenty-two ");
    }
    flip(file_in_use(), 3);
    assert_holds("");
}

TEST(a_crash_in_a_restart_leaves_the_old_or_the_new)
{
    for (off_t written = 0, whole = 1; written <= whole; written++) {
        char old[100];
        restart("old");
        int fd = file_in_use();
        ssize_t length = pread(fd, old, sizeof old, 0);
        restart("the new");
        whole = size_of(file_in_use());
        assert_int_equal(ftruncate(file_in_use(), written), 0);
        assert_int_equal(pwrite(fd, old, (size_t)length, 0), length);
        assert_holds(written == whole ? "the new" : "old");
        append("!");
        assert_holds(written == whole ? "the new!" : "old!");
    }
}

TEST(a_failed_write_changes_nothing)
{
    static const char large[1000];
    restart("kept");
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){500, usual.rlim_max});
    int append_cause = journal_append(journal, large, sizeof large) < 0 ? errno : 0;
    int restart_cause = journal_restart(journal, large, sizeof large, false) < 0 ? errno : 0;
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_int_equal(append_cause, EFBIG);
    assert_int_equal(restart_cause, EFBIG);
    assert_true(size_of(file_in_use()) < 100);
    append(" on");
    assert_int_equal(journal_sync(journal), 0);
    assert_holds("kept on");
}

#define WITH_FILES(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_FILES(holds_what_came_since_the_last_restart),
        WITH_FILES(a_torn_tail_is_ignored_and_written_over),
        WITH_FILES(nothing_after_damage_comes_back),
        WITH_FILES(a_crash_in_a_restart_leaves_the_old_or_the_new),
        WITH_FILES(a_failed_write_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
