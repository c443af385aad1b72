# on-failure: kill-step. Every index of the step is killed.
# Rank 0 of solve/1 fails. Each task that is left alone prints a line.
#
#   muster run examples/failure-kill-step.yaml --node-cores 5
steps:
  solve:
    indices: 1-2
    tasks: 2
    on-failure: kill-step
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
