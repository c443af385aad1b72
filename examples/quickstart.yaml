# Compiles an MPI program, runs ten 2-rank worlds of it, and gathers their results.
#
#   muster run examples/quickstart.yaml
#   muster run examples/quickstart.yaml --set mpicc=mpicc.mpich --indices solve=1-3
name: quickstart
params:
  mpicc: mpicc
defaults:
  workdir: output             # beside this file; made if it is missing
  timeout: 5m
steps:
  compile:
    run: |
      rm -f result-*.txt
      "$mpicc" -o mpi_check ../mpi_check.c
  solve:
    needs: [compile]
    indices: 10-19            # as many run at once as the cores allow
    tasks: 2                  # each index is its own MPI world
    on-failure: kill-step     # one bad index stops the others
    run: ./mpi_check "$MUSTER_SIZE" | tee -a "result-$MUSTER_INDEX.txt"
  gather:
    needs: [solve]
    run: echo "worlds that were right = $(cat result-*.txt | grep -c 'is right')"
