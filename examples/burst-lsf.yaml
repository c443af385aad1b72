# Settings that ask LSF for more nodes, which must share the state folder:
#   muster start --config examples/burst-lsf.yaml --listen "$(hostname)"
#   muster burst lsf
bursts:
  lsf:
    provider: command
    nodes: 4
    # blaunch starts one task for each slot, and numbers them in LSF_PM_TASKID.
    start: [bsub, -J, "${MUSTER_BURST}", -rn, -o, "${MUSTER_TICKET_FILE}.log",
            -n, "${MUSTER_BURST_NODES}", -R, "span[ptile=1]", -x, -W, "1:00",
            blaunch, "${MUSTER_PROGRAM}", join, --ticket, "${MUSTER_TICKET_FILE}",
            --offset, "${MUSTER_BURST_OFFSET}", --group, "${MUSTER_BURST_GROUP}"]
    check:
      - sh
      - -c
      - |
        said=$(bjobs -noheader -o stat -J "$MUSTER_BURST" 2>&1)
        case $said in
        *PEND*|*PROV*|*RUN*|*SUSP*|*WAIT*) ;;
        *DONE*|*EXIT*|*"is not found"*) exit 1 ;;
        *) echo "$said"; exit 2 ;;
        esac
    stop:
      - sh
      - -c
      - |
        said=$(bkill -J "$MUSTER_BURST" 2>&1) || case $said in
        *"No matching job"*|*"No unfinished job"*|*"already finished"*) ;;
        *) echo "$said"; exit 1 ;;
        esac
