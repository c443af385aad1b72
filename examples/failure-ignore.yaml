# on-failure: ignore. Nothing is killed, though the job still fails.
# Rank 0 of solve/1 fails. Each task that is left alone prints a line.
#
#   muster run examples/failure-ignore.yaml --node-cores 5
steps:
  solve:
    indices: 1-2
    tasks: 2
    on-failure: ignore
    run: |
      if [ "$MUSTER_INDEX.$MUSTER_RANK" = 1.0 ]; then exit 3; fi
      sleep "$seconds"
      echo finished
  other:
    run: sleep "$seconds"; echo finished
  report:
    needs: {solve: failure}
    run: echo solve has failed
params:
  seconds: 1
