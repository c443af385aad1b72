#include "runtime/base/system.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "runtime/base/buffer.h"
#include "runtime/base/error.h"
#include "runtime/base/hash.h"
#include "runtime/base/strlist.h"
#include "runtime/base/units.h"

static int64_t clock_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t now_ms(void)
{
    return clock_ms(CLOCK_MONOTONIC);
}

int64_t calendar_ms(void)
{
    return clock_ms(CLOCK_REALTIME);
}

struct timeval timeval_from_ms(int64_t ms)
{
    return (struct timeval){.tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000};
}

struct token token_create(void)
{
    struct token token = {{0}};
    unsigned char bytes[sizeof token.text - 1];
    if (getentropy(bytes, sizeof bytes) < 0) {
        say("the system gives no random numbers: %s", strerror(errno));
        abort();
    }
    for (size_t i = 0; i < sizeof bytes; i++)
        token.text[i] = "abcdefghijklmnopqrstuvwxyz234567"[bytes[i] % 32];
    return token;
}

int write_all(int fd, const void *data, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = write(fd, (const char *)data + done, length - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return -1;
    }
    return 0;
}

int make_folders(const char *path)
{
    if (mkdir(path, 0777) == 0 || errno == EEXIST)
        return 0;
    const char *slash = strrchr(path, '/');
    if (errno != ENOENT || !slash || slash == path)
        return -1;
    char *parent = xstrndup(path, (size_t)(slash - path));
    int result = make_folders(parent);
    free(parent);
    return result < 0 || (mkdir(path, 0777) < 0 && errno != EEXIST) ? -1 : 0;
}

void list_folder(const char *path, void (*visit)(void *context, const char *name), void *context)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            visit(context, entry->d_name);
    closedir(folder);
}

struct numbered {
    const char *prefix;
    int64_t *numbers;
    size_t count;
};

static void add_if_numbered(void *context, const char *name)
{
    struct numbered *numbered = context;
    struct error ignored;
    int64_t number;
    if (starts_with(name, numbered->prefix) &&
        number_parse(name + strlen(numbered->prefix), 0, INT64_MAX - 1, &number, &ignored) == 0)
        *ARRAY_PUSH(numbered->numbers, numbered->count) = number;
}

static int by_number(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* A folder lists its entries in no order, and filling a set in no order takes quadratic time. */
void list_numbered(const char *path, const char *prefix, struct idset *numbers)
{
    struct numbered numbered = {prefix};
    list_folder(path, add_if_numbered, &numbered);
    if (numbered.count > 1)
        qsort(numbered.numbers, numbered.count, sizeof *numbered.numbers, by_number);
    for (size_t i = 0; i < numbered.count; i++)
        idset_add(numbers, numbered.numbers[i]);
    free(numbered.numbers);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    remove(path);
    return 0;
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

int replace_link(const char *path, const char *text)
{
    char *fresh = xasprintf("%s.new", path);
    unlink(fresh);
    int cause = symlink(text, fresh) < 0 || rename(fresh, path) < 0 ? errno : 0;
    free(fresh);
    errno = cause;
    return cause ? -1 : 0;
}

int64_t link_number(const char *path)
{
    char text[24] = "";
    return readlink(path, text, sizeof text - 1) > 0 ? strtoll(text, NULL, 10) : 0;
}

char *path_join(const char *folder, const char *path)
{
    return *path == '/' ? xstrdup(path) : xasprintf("%s/%s", strcmp(folder, "/") == 0 ? "" : folder, path);
}

char *sibling_program(const char *name)
{
    char self[PATH_MAX] = "";
    const char *slash = readlink("/proc/self/exe", self, sizeof self - 1) > 0 ? strrchr(self, '/') : NULL;
    return xasprintf("%.*s%s", slash ? (int)(slash + 1 - self) : 0, self, name);
}

char *working_folder(void)
{
    char *folder = get_current_dir_name();
    return folder ? folder : xstrdup(".");
}

const char *host_name(void)
{
    static _Thread_local struct utsname system;
    return uname(&system) == 0 && *system.nodename ? system.nodename : "localhost";
}

/* Places in /proc/PID/stat, counted from the name. */
enum stat_field {
    STAT_STATE = 1,
    STAT_PARENT = 2,
    STAT_STARTED = 20
};

static int64_t live_process_field(int pid, enum stat_field field)
{
    char *path = xasprintf("/proc/%d/stat", pid);
    struct buffer text = {0};
    struct error ignored;
    buffer_read_file(&text, path, 4096, &ignored);
    const char *name_end = strrchr(buffer_text(&text), ')');
    struct strings words = {0};
    strings_split(&words, name_end ? name_end : "", " \n");
    bool is_live = words.count > STAT_STARTED && !strchr("ZX", *words.items[STAT_STATE]);
    int64_t number = is_live ? strtoll(words.items[field], NULL, 10) : -1;
    strings_clear(&words);
    buffer_clear(&text);
    free(path);
    return number;
}

int process_parent(int pid)
{
    return (int)live_process_field(pid, STAT_PARENT);
}

int64_t process_birth(int pid)
{
    return live_process_field(pid, STAT_STARTED);
}

int64_t process_age_ms(int pid)
{
    return clock_ms(CLOCK_BOOTTIME) - process_birth(pid) * 1000 / sysconf(_SC_CLK_TCK);
}

int64_t random_number(void)
{
    struct token token = token_create();
    return (int64_t)(hash_bytes(HASH_START, token.text, sizeof token.text) >> 2) + 1;
}

int memory_file(const void *data, size_t length)
{
    int fd = memfd_create("muster", MFD_CLOEXEC);
    if (fd < 0 || (write_all(fd, data, length) == 0 && lseek(fd, 0, SEEK_SET) == 0))
        return fd;
    close(fd);
    return -1;
}

void raise_file_limit(void)
{
    struct rlimit limit = {0};
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}
