/* muster completion: the scripts for bash and zsh. They know no command or option. Each hands the line to
 * `muster completion --line`, as one argument, and takes the answer as data: see completion_offers.h. */
#include <string.h>

#include "launcher/commands.h"
#include "launcher/completion_line.h"
#include "launcher/options.h"

/* Both ask the program that was typed, under the name "muster" even if that was muster-mpirun.
 * Bash replaces only $2, the part of the word after its last "=" or ":". */
static const char bash_script[] =
    "# shellcheck shell=bash\n"
    "# Completion for muster in bash.\n"
    "_muster() {\n"
    "    local program=${1/#\\~\\//\"$HOME\"/} kind word offer\n"
    "    COMPREPLY=()\n"
    "    {\n"
    "        IFS=$'\\t' read -r kind word\n"
    "        while IFS=$'\\t' read -r offer _; do\n"
    "            [[ $offer == *' ' ]] || compopt -o nospace\n"
    "            offer=${offer% }\n"
    "            COMPREPLY+=(\"${offer:${#word}-${#2}}\")\n"
    "        done\n"
    "    } < <(exec -a muster \"$program\" completion --line \"${COMP_LINE:0:COMP_POINT}\" 2>/dev/null)\n"
    "    case $kind in\n"
    "    files) compopt -o default ;;\n"
    "    folders) compopt -o dirnames ;;\n"
    "    hosts) mapfile -t COMPREPLY < <(compgen -A hostname -- \"$2\") ;;\n"
    "    programs)\n"
    "        compopt -o default -o filenames\n"
    "        [[ $2 == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- \"$2\")\n"
    "        ;;\n"
    "    esac\n"
    "}\n"
    "complete -F _muster muster muster-mpirun\n";

/* It works as a file in $fpath, and when it is sourced. */
static const char zsh_script[] =
    "#compdef muster muster-mpirun\n"
    "_muster() {\n"
    "    local line=\"${words[1,CURRENT-1]} $QIPREFIX$PREFIX\" program=${(Q)words[1]} offer word\n"
    "    local -a answer whole partial\n"
    "    program=${program/#\\~\\//$HOME/}\n"
    "    answer=(\"${(@f)$(exec -a muster $program completion --line $line 2>/dev/null </dev/null)}\")\n"
    "    for offer in ${answer[2,-1]}; do\n"
    "        word=${${offer%%$'\\t'*}//:/\\\\:}\n"
    "        offer=${offer#*$'\\t'}\n"
    "        if [[ $word == *' ' ]]; then\n"
    "            whole+=(\"${word% }${offer:+:$offer}\")\n"
    "        else\n"
    "            partial+=(\"$word${offer:+:$offer}\")\n"
    "        fi\n"
    "    done\n"
    "    [[ $answer[1] == words* ]] || compset -P 1 '-*='\n"
    "    case $answer[1] in\n"
    "    words*) _describe muster whole -- partial -S '' ;;\n"
    "    files*) _files ;;\n"
    "    folders*) _files -/ ;;\n"
    "    hosts*) compset -P '*,'; _hosts ;;\n"
    "    programs*) _alternative 'commands:program:_command_names -e' 'files:file:_files' ;;\n"
    "    esac\n"
    "}\n"
    "if [[ $funcstack[1] == _muster ]]; then\n"
    "    _muster \"$@\"\n"
    "else\n"
    "    (( $+functions[compdef] )) || { autoload -Uz compinit && compinit }\n"
    "    compdef _muster muster muster-mpirun\n"
    "fi\n";

int command_completion(char **arguments)
{
    /* For the scripts. */
    static const struct option_spec options[] = {{"--line", "TEXT", NULL, option_text, 0}, {0}};
    const char *typed = NULL;
    const char *shell = "";
    const struct command_line line = {
        "muster completion", "bash|zsh",
        "Prints the script that makes Tab complete commands, options, values and targets.\n"
        "Load it from ~/.bashrc with: source <(muster completion bash)",
        "zsh", (struct option_group[]){{NULL, options, &typed}, {0}}};
    enum parse_result parsed = options_parse_all(&line, arguments, &shell, 0, 1);
    if (parsed != PARSE_GO_ON)
        return options_exit_status(parsed);
    if (typed)
        completion_answer(typed);
    else if (strcmp(shell, "bash") == 0)
        fputs(bash_script, stdout);
    else if (strcmp(shell, "zsh") == 0)
        fputs(zsh_script, stdout);
    else
        return options_exit_status(options_refuse(&line, "name the shell: bash or zsh"));
    return 0;
}
