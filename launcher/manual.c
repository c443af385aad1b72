/* muster manual: the man pages of this installation, wherever it has been put. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launcher/commands.h"
#include "launcher/manual_pages.h"
#include "launcher/options.h"
#include "runtime/base/system.h"

/* Looks in a build folder, then in the installation, and then where man would have. */
static int show_page(const char *page)
{
    char *built = sibling_program("man");
    char *installed = sibling_program("../share/man");
    const char *others = getenv("MANPATH");
    char *folders = xasprintf("%s:%s:%s", built, installed, others ? others : "");
    char *name = strcmp(page, "muster") == 0 ? xstrdup(page) : xasprintf("muster-%s", page);
    setenv("MANPATH", folders, 1);
    execlp("man", "man", name, (char *)NULL);
    say("cannot run man: %s: install it (Debian: man-db), or see \"muster --help\"", strerror(errno));
    free(name);
    free(folders);
    free(installed);
    free(built);
    return EXIT_MUSTER;
}

static int fill_page(const char *template)
{
    struct error error;
    if (manual_fill(template, &error) == 0)
        return 0;
    say("%s", error.text);
    return EXIT_MUSTER;
}

int command_manual(char **arguments)
{
    /* For the build. */
    static const struct option_spec options[] = {{"--fill", "FILE", NULL, option_text, 0}, {0}};
    const char *template = NULL;
    const char *page = "muster";
    const struct command_line line = {
        "muster manual", "[muster|workflow|config]",
        "Shows muster(1), muster-workflow(5) or muster-config(5), wherever this installation is.", "workflow",
        (struct option_group[]){{NULL, options, &template}, {0}}};
    enum parse_result parsed = options_parse_all(&line, arguments, &page, 0, 1);
    page += starts_with(page, "muster-") ? strlen("muster-") : 0;
    bool exists = strcmp(page, "muster") == 0 || strcmp(page, "workflow") == 0 || strcmp(page, "config") == 0;
    if (parsed == PARSE_GO_ON && commands_find(page) && !exists)
        page = "muster";
    else if (parsed == PARSE_GO_ON && !exists)
        parsed = options_refuse(&line, "there is no page \"%s\": choose muster, workflow or config", page);
    if (parsed != PARSE_GO_ON)
        return options_exit_status(parsed);
    return template ? fill_page(template) : show_page(page);
}
