/* Options of Open MPI, Hydra and srun that Muster does not have, each with the nearest thing that it does. */
#include "launcher/launch.h"

#define FOREIGN(option_names, advice)                \
    {                                                \
        .names = (option_names), .instead = (advice) \
    }

const struct option_spec launch_foreign_options[] = {
    FOREIGN("--bind-to-core, --bind-to-socket, --cpu-bind, --cpu_bind, -binding, --hint",
            "use --bind-to core, package, hwthread or none"),
    FOREIGN(
        "--bycore, --bynode, --byslot, --bysocket, --distribution, -m, -rr, -order-nodes, --cartofile, --cf",
        "use --map-by, and --rank-by"),
    FOREIGN(
        "--npersocket, --ntasks-per-socket, --ntasks-per-core, --ppr, --pernode, -grr, --sockets-per-node, "
        "--cores-per-socket, --extra-node-info, -B",
        "use --map-by ppr:N:OBJECT, such as ppr:2:package"),
    FOREIGN("--threads-per-core", "use --use-hwthread-cpus"),
    FOREIGN("--mem-bind, -membind",
            "memory is placed near each bound task; to choose otherwise, put numactl before the program"),
    FOREIGN("-gpus-per-proc, --gres, --gpus, -G, --gpus-per-node, --gpu-bind, --gpus-per-socket, "
            "--ntasks-per-gpu, "
            "--tres-per-task",
            "use --gpus-per-task"),
    FOREIGN("--display, --display-map, --display-devel-map, --display-diffable-map, --display-allocation, "
            "--display-devel-allocation, --display-topo, -print-rank-map",
            "use --report-bindings or --dry-run"),
    FOREIGN("--do-not-launch, --do-not-resolve, --test-only", "use --dry-run"),
    FOREIGN("--overcommit, -O", "use --oversubscribe"),
    FOREIGN("--nooversubscribe", "leave out -n to get one task for each slot"),
    FOREIGN("--nodelist, -w, --nodefile, -F, --default-hostfile, --exclude, --nolocal, -skip-launch-node, "
            "--relative, -r",
            "name the hosts with --host or --hostfile"),
    FOREIGN("--output, -o, --error, -e, --output-directory, -outfile-pattern, -errfile-pattern, --open-mode",
            "use --output-filename FOLDER, or redirect the output"),
    FOREIGN("--timestamp-output, --xml, --xml-file, -prepend-pattern",
            "use --label, and pipe the output through a filter"),
    FOREIGN("--unbuffered, -u, --stream-buffering, --xterm",
            "use --pty, or put \"stdbuf -oL\" before the program"),
    FOREIGN("--input, -i, -s", "use --stdin RANK, all or none"),
    FOREIGN("--export, -genvlist, -envlist, -genvnone, -envnone, --preserve-env, -E, -genvexcl, --unset-env",
            "tasks get the whole environment: add to it with -x NAME=VALUE, or trim it with \"env\""),
    FOREIGN("--tmpdir", "set TMPDIR"),
    FOREIGN("--slot-list", "use --cpu-list"),
    FOREIGN("--path", "use -x PATH=FOLDERS"),
    FOREIGN("-D, --set-cwd-to-session-dir", "use -wdir FOLDER"),
    FOREIGN("--app, -configfile, --multi-prog",
            "list the programs on the command line, with \":\" between them"),
    FOREIGN("-am, -tune", "use --mca NAME VALUE, or -x OMPI_MCA_mca_base_param_files=FILE"),
    FOREIGN("--prtemca, --runtime-options, --personality, -rmk, -topolib, -demux, --launch-agent, -launcher, "
            "-launcher-exec, -bootstrap, -bootstrap-exec, --novm, --dvm, --hnp, --max-vm-size, --use-regexp, "
            "--fwd-mpirun-port, -localhost, -disable-hostname-propagation, --prefix, --noprefix",
            "it steers that launcher's own daemons, so leave it out"),
    FOREIGN("--mpi, -pmi-port", "every task is offered both PMIx and PMI-1, so leave it out"),
    FOREIGN("-iface",
            "choose the network in the MPI library, as with --mca btl_tcp_if_include or -x UCX_NET_DEVICES"),
    FOREIGN("--array", "write a workflow step with \"indices\", for \"muster run\""),
    FOREIGN("--time, -t", "use --timeout"),
    FOREIGN("--wait, -W", "a task that exits 0 starts no timer; use --timeout or --grace"),
    FOREIGN("--enable-recovery, --disable-recovery, --continuous, --max-restarts, --with-ft, "
            "-disable-auto-cleanup, "
            "--no-kill, -k",
            "use --on-failure ignore, or a workflow step with retries"),
    FOREIGN("-print-all-exitcodes, --report-child-jobs-separately",
            "the first failure is named, and gives the exit status"),
    FOREIGN("--debug, -d, --debugger, --tv, --get-stack-traces, --report-state-on-timeout, "
            "--output-proctable, -gdb",
            "use --pty, and put the debugger before the program"),
    FOREIGN("--verbose, -v, -info, --debug-devel, --debug-daemons, --debug-daemons-file, "
            "--leave-session-attached, "
            "--show-progress, --report-events, -profile",
            "use --report-bindings or --dry-run to see what is launched"),
    FOREIGN("--report-pid, --report-uri, --ompi-server, -nameserver",
            "ranks publish names and connect within one launch, so start the programs together, with \":\" "
            "between them"),
    FOREIGN("-usize", "the universe's size is the number of slots: use --node-cores"),
    FOREIGN("--preload-binary, --preload-files, --bcast", "put the files where every node can read them"),
    FOREIGN("--index-argv-by-rank", "read MUSTER_RANK in the program"),
    FOREIGN("-enable-x, -disable-x, --x11",
            "DISPLAY is passed on with the rest of the environment, so leave it out"),
    FOREIGN("--partition, -p, --account, -A, --qos, --reservation, --constraint, -C, --job-name, -J, "
            "--jobid, --mem, "
            "--mem-per-cpu, --mem-per-gpu, --exclusive, --exact, --overlap, --licenses, -L, --dependency, "
            "--cpu-freq",
            "Muster launches within an allocation, so give it to sbatch or salloc"),
    {0},
};
