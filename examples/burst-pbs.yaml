# Settings that ask OpenPBS for more nodes, which must share the state folder:
#   muster start --config examples/burst-pbs.yaml --listen "$(hostname)"
#   muster burst pbs
bursts:
  pbs:
    provider: command
    nodes: 4
    # pbsdsh starts one task for each chunk, and numbers them in PBS_NODENUM.
    start: [qsub, -N, "${MUSTER_BURST}", -r, n, -j, oe, -o, "${MUSTER_TICKET_FILE}.log",
            -l, "select=${MUSTER_BURST_NODES}", -l, "place=scatter:exclhost", -l, "walltime=01:00:00",
            --, /opt/pbs/bin/pbsdsh, --, "${MUSTER_PROGRAM}", join, --ticket, "${MUSTER_TICKET_FILE}",
            --offset, "${MUSTER_BURST_OFFSET}", --group, "${MUSTER_BURST_GROUP}"]
    check:
      - sh
      - -c
      - |
        jobs=$(qselect -N "$MUSTER_BURST" -u "$(id -un)") || exit 2
        test -n "$jobs"
    stop:
      - sh
      - -c
      - |
        jobs=$(qselect -N "$MUSTER_BURST" -u "$(id -un)") || exit
        test -z "$jobs" || qdel $jobs
