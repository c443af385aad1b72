# Has waiting work ask for nodes 10-19. They are local ones here; on a cluster, write "provider: slurm".
#
#     mkdir -p output
#     muster run work.yaml --config settings.yaml --local-nodes 10 --node-cores 1 --listen 127.0.0.1
bursts:
  cloud:
    provider: command
    nodes: 10
    offset: 10
    auto: true
    idle: 10s
    start:
      - sh
      - -c
      - >-
        "$MUSTER_PROGRAM" join --ticket "$MUSTER_TICKET_FILE" --offset "$MUSTER_BURST_OFFSET"
        --local-nodes "$MUSTER_BURST_NODES" --node-cores 1 &
    # Released nodes leave by themselves, and these hold no allocation.
    stop: ["true"]
