# More work than one allocation has time for. campaign.sbatch runs it across as many as it takes.
name: campaign
params:
  seconds: 0.1
defaults:
  workdir: output/campaign
steps:
  work:
    indices: 1-20
    run: sleep "$seconds"; touch "part-$MUSTER_INDEX"
  total:
    needs: [work]
    run: echo "$(find . -name 'part-*' | wc -l) parts are done"
