#!/usr/bin/env bash
# command_line.sh PROGRAM: checks exit statuses, messages and files as a user meets them.
set -euo pipefail
program=$1
source=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# expect STATUS WORDS ARGUMENT...: the words are on standard output after success, else on standard error.
expect() {
  local status=0
  "$program" "${@:3}" > stream0 2> stream1 || status=$?
  [[ $status == "$1" ]] && grep -qF -- "$2" "stream$((status > 0))" && return
  echo "sourcefit ${*:3}: wanted status $1 and \"$2\", got status $status and:"
  cat stream0 stream1
  exit 1
}

"$program" reference | diff "$source/docs/reference.md" - ||
  { echo "Renew the page: sourcefit reference > docs/reference.md"; exit 1; }
expect 0 "For example" run --help
expect 0 ".TH SOURCEFIT" reference --man
expect 2 'The nearest is "run"' rum
expect 2 "--mash" run --mash plate.msh
expect 2 "needs a CASE" simulate

cat > rod.toml <<'TOML'
domain.box = [[0, 1]]
equation.reaction = 1
truth.source = "cos(pi * x)"
measurements = { count = 200, noise = 0.01 }
fit.prior = "smooth"
TOML
expect 0 "200 readings" simulate rod.toml --out truth
expect 0 "200 used" run --data truth/measurements.csv --set fit.prior=smooth --out first
expect 0 "Errors" run rod.toml --seed 3 --out first
expect 0 "Errors" run rod.toml --seed 3 --out second
cmp first/result.vtu second/result.vtu

expect 2 "absent.csv: cannot read" run --data absent.csv
expect 2 "cannot be read" run rod.toml --reaction "1 +"
expect 2 "must be positive" run rod.toml --diffusion "x - 0.5"
expect 2 'nearest known key is "fit.prior"' run rod.toml --set fit.priro=l2
expect 2 "few" run rod.toml --set measurements.count=1
expect 2 "overwrite this input" run rod.toml --data first/residuals.csv --out first

printf 'site;x\nnear;0,31\nbeyond;7\n=far;0,9\n' > sites.csv
expect 0 "suggested.csv" suggest rod.toml --count 2 --candidates sites.csv --out next
grep -q "outside the mesh, on line 3" stream1
[[ $(head -1 next/suggested.csv) == x,source_std,share_left,total_std,line,label ]]
[[ $(tail -n +2 next/suggested.csv | cut -d, -f1,5,6 | sort | tr '\n' ' ') == "0.31,2,near 0.9,4,\"'=far\" " ]]
expect 2 "too few for 3 sensors" suggest rod.toml --count 3 --candidates sites.csv
expect 2 "--count takes a whole number" suggest rod.toml --count 2.5
expect 2 "needs a posterior" suggest rod.toml --set fit.prior=l2
expect 0 "suggested.csv" suggest rod.toml --set equation.capacity=1 --set measurements.duration=1

# A limit on the size of files stands in for a full disk.
(ulimit -f 20 && expect 1 "cannot write" run rod.toml --seed 4 --out first)
cmp first/result.vtu second/result.vtu

# A user's own files survive every command: it stops if it needs their names, and else works beside them.
mkdir own
for name in residuals_2024.csv result_2024.vtu; do echo mine > "own/$name"; done
expect 0 "Errors" run rod.toml --out own
expect 0 "Errors" run rod.toml --out own
expect 0 "model.json" regress truth/measurements.csv --response u --set fit.members=2 --out fitted
refuses() {
  echo mine > "own/$1"
  expect 2 "own/$1: the results would overwrite" "${@:2}" --out own
}
# The faulty coefficient would stop the work, had it begun.
refuses measurements.csv simulate rod.toml --set equation.diffusion=-1
refuses rates.csv study rod.toml --set equation.diffusion=-1
refuses sensors.vtu run rod.toml --set equation.diffusion=-1
refuses model.json regress truth/measurements.csv --response u
refuses predictions.csv predict fitted/model.json --at truth/measurements.csv
refuses examples.csv examples
[[ $(grep -lx mine own/* | wc -l) == 8 ]]
