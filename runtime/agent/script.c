#include "runtime/agent/script.h"

#include <string.h>

#define BLANKS " \t"
#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./,:+@"

void script_shell_argv(const char *script, const struct step_spec *step, struct strings *argv)
{
    strings_extend(argv,
                   step->shell.count ? step->shell.items : (char *[]){"bash", "-euo", "pipefail", NULL});
    strings_add(argv, "-c");
    strings_add(argv, script);
    /* Bash puts this name in its messages. Another interpreter might take it for an argument. */
    if (step->shell.count == 0)
        strings_add(argv, step->name);
}

static bool is_bash_word(const char *word, size_t length)
{
    static const char words[] = " . : alias bg bind break builtin caller case cd command compgen complete "
                                "compopt continue coproc declare"
                                " dirs disown do done echo elif else enable esac eval exec exit export false "
                                "fc fg fi for function getopts"
                                " hash help history if in jobs kill let local logout mapfile popd printf "
                                "pushd pwd read readarray readonly"
                                " return select set shift shopt source suspend test then time times trap "
                                "true type typeset ulimit umask"
                                " unalias unset until wait while ";
    for (const char *at = words; (at = memmem(at, strlen(at), word, length)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

/* Start-up files, exported functions and exported options all change what bash does with a plain command. */
static bool steers_bash(const char *entry)
{
    return starts_with(entry, "BASH_ENV=") || starts_with(entry, "SHELLOPTS=") ||
           starts_with(entry, "BASHOPTS=") || starts_with(entry, "EXECIGNORE=");
}

static bool exports_function(const char *entry, const char *word, size_t length)
{
    static const char prefix[] = "BASH_FUNC_";
    return starts_with(entry, prefix) && strncmp(entry + strlen(prefix), word, length) == 0;
}

bool script_plain_argv(const char *script, char *const *env, struct strings *argv)
{
    const char *word = script + strspn(script, BLANKS "\n");
    size_t length = strspn(word, PLAIN);
    const char *end = word + strspn(word, PLAIN BLANKS "=%");
    if (length == 0 || !strchr(BLANKS "\n", word[length]) || end[strspn(end, BLANKS "\n")] ||
        is_bash_word(word, length))
        return false;
    for (; *env; env++)
        if ((**env == 'B' || **env == 'S' || **env == 'E') &&
            (steers_bash(*env) || exports_function(*env, word, length)))
            return false;
    strings_split(argv, word, BLANKS "\n");
    return true;
}
