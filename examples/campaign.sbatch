#!/bin/bash
# Runs campaign.yaml, and goes back into the queue whenever its wall time runs out.
# From this folder:  sbatch campaign.sbatch [--set seconds=600]
#SBATCH --nodes=1
#SBATCH --time=01:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@60

# The first time, --continue starts a job. After that it runs only what is left.
muster run --continue campaign.yaml "$@" &
muster=$!

# SIGTERM interrupts the job: no retry is spent, and finished indices stay finished.
out_of_time=
trap 'out_of_time=yes; kill -TERM "$muster"' USR1
wait "$muster"
status=$?
if [[ $out_of_time ]]; then
    wait "$muster"
    exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
