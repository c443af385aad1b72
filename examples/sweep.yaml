# A parameter sweep: one MPI world for each combination of rule and resolution.
#
#   muster run examples/sweep.yaml
#   muster logs last/integrate/3
name: sweep
params:
  mpicc: mpicc
defaults:
  workdir: output/sweep
steps:
  compile:
    run: ["${mpicc}", -o, pi, ../../pi.c]
  integrate:
    needs: [compile]
    matrix:                   # six indices, 0-5; the last name changes fastest
      rule: [left, middle]
      slices: [10, 1000, 100000]
    tasks: 2
    memory: 100M              # for each task
    retries: 1
    run: [./pi, "${rule}", "${slices}"]
    stdout: ${rule}-${slices}.txt
  best:
    needs: [integrate]
    run: sort -g -k 2 ./*.txt | awk 'NR == 1 { print "pi is about " $1 }'
