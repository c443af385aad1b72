#!/bin/sh
# A cluster has nodes 0-9 and too much work. A second allocation, which also counts from 0, becomes nodes 10-19.
# Both are played by local nodes, so this runs on a laptop.
set -eu
cd "$(dirname "$0")"
rm -rf output
mkdir output

muster start --local-nodes 10 --node-cores 1 --listen 127.0.0.1
trap 'muster stop --cancel; wait' EXIT
job=$(muster submit work.yaml)

# The ticket is all that the second allocation needs. There, each machine would run one "muster join".
(umask 077 && muster ticket --group cloud --valid 1h >output/cloud.ticket)
muster join --ticket output/cloud.ticket --offset 10 --local-nodes 10 --node-cores 1 &

muster wait "$job"
muster nodes
muster drain 10-19
wait
muster logs "$job/tally"
