#!/usr/bin/env bash
# study.sh PROGRAM: a study that was cut short resumes, and ends with the numbers of one that was not.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
study=("$1" study rod --samples 50,200 --noise 0.02,0.1 --repeats 2)

"${study[@]}" --out whole
cp -r whole cut
rm cut/rates.csv cut/report.html
head -n 4 whole/study.csv >cut/study.csv
"${study[@]}" --out cut >said
grep -q 'Resuming: 3 of 8 runs are done' said
cmp whole/rates.csv cut/rates.csv

# Other settings make other problems, whose results must not be taken over.
"${study[@]}" --out cut --set equation.reaction=9 >said
if grep -q Resuming said || cmp -s whole/rates.csv cut/rates.csv; then exit 1; fi
