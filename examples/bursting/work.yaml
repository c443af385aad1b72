# Twenty indices that end only once all of them run, so ten nodes of one core are not enough. See story.sh.
steps:
  work:
    count: 20
    run: |
      echo "$MUSTER_NODE_ID" > "output/index-$MUSTER_INDEX"
      until set -- output/index-* && [ $# = 20 ]; do sleep 0.2; done
  tally:
    needs: [work]
    run: |
      echo "nodes 0-9 ran $(cat output/index-* | grep -cx '[0-9]') indices"
      echo "nodes 10-19 ran $(cat output/index-* | grep -cx '1[0-9]') indices"
