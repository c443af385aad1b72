# A pipeline for each row of a sample sheet, and a last step that gathers them.
#
#   muster run examples/samples.yaml
#   muster run examples/samples.yaml --set sheet=/path/to/yours.csv
name: samples
params:
  sheet: samples.csv
defaults:
  workdir: output/samples
steps:
  clean:
    each-row: ${sheet}        # its columns arrive as $sample and $sequence
    run: printf %s "$sequence" | tr a-z A-Z > "$sample.seq"
  count:
    needs: {clean: each}      # a sample goes on as soon as its own cleaning is done
    run: echo "$sample $(tr -cd GC < "$sample.seq" | wc -c)"
    stdout: ${sample}.gc
  gather:
    needs: [count]
    run: sort -k 2nr ./*.gc | awk 'NR == 1 { print $1 " has the most G and C" }'
