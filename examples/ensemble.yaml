# An ensemble around a service: a server lives for exactly as long as its clients need it.
#
#   muster run examples/ensemble.yaml
name: ensemble
defaults:
  workdir: output/ensemble
steps:
  forcing:
    run: seq 100 > forcing.txt
  server:
    needs: [forcing]
    service: true
    run: [python3, -m, http.server, --bind, "${MUSTER_LEADER_ADDRESS}", "${MUSTER_PORT}"]
    ready: exec 3<> "/dev/tcp/$MUSTER_LEADER_ADDRESS/$MUSTER_PORT"
    stdout: server.log
    stderr: server.log
  member:
    needs: [server]           # a service is needed until it is ready, not until it ends
    indices: 1-4
    shell: python3
    stdout: member-${MUSTER_INDEX}.txt
    run: |
      import http.client, os
      server = http.client.HTTPConnection(os.environ["MUSTER_SERVICE_SERVER_ADDRESS"],
                                          os.environ["MUSTER_SERVICE_SERVER_PORT"])
      server.request("GET", "/forcing.txt")
      print(int(os.environ["MUSTER_INDEX"]) * sum(map(int, server.getresponse().read().split())))
  mean:
    needs: [member]
    run: awk '{ sum += $1 } END { print "the ensemble mean is " sum / NR }' member-*.txt
