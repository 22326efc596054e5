#!/usr/bin/env bash
# ranks.sh PROGRAM: two ranks on loopback agree with one. mpirun refuses root, so root runs it as nobody.
set -euo pipefail
source_dir=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$1" "$1-engine" "$source_dir/problems" "$source_dir/meshes" "$work"
chmod -R a+rwX "$work"
cd "$work"

as_user=()
((EUID != 0)) || as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
two_ranks() {
  HOME=$work TMPDIR=$work "${as_user[@]}" mpirun -n 2 --oversubscribe --mca plm isolated --mca pml ob1 \
    --mca btl self,vader --mca oob_tcp_if_include lo ./sourcefit "$@" --threads 1
}

# agree NAME TOLERANCE ARGUMENT...: the errors against the truth, and the fits at the sensors.
agree() {
  ./sourcefit run "${@:3}" --out "$1-1" --threads 1 --quiet
  two_ranks run "${@:3}" --out "$1-2" --quiet
  test -s "$1-2/result.pvtu" -a -s "$1-2/result_part1.vtu"
  grep -h '"source_dual_h1_relative"' "$1"-[12]/summary.json | tr -d , |
    awk -v name="$1" -v most="$2" '{ e[NR] = $2 } END { print name, e[1], e[2]; exit !(NR == 2 && (e[1] - e[2])^2 < most^2) }'
  paste -d, "$1"-[12]/residuals.csv |
    awk -F, -v most="$2" 'NR > 1 { fit = $(NF / 2 - 3); miss += (fit - $(NF - 3))^2; size += fit^2 }
                          END { exit !(size > 0 && miss < most^2 * size) }'
}

fixed=(--set fit.prior=smooth --set fit.order=2 --set measurements.count=400)
agree robin 1e-6 two_materials "${fixed[@]}" --set fit.length=0.03 --set fit.lambda=1e-14 --set domain.refine=0
agree heads 1e-6 aquifer "${fixed[@]}" --set fit.length=200 --set fit.lambda=1e-2 --set domain.refine=0
agree solid 1e-6 bracket "${fixed[@]}" --set fit.length=0.2 --set fit.lambda=1e-8 --set domain.refine=0
agree coarse 1e-6 cosine "${fixed[@]}" --set fit.length=0.2 --set fit.lambda=1e-8 --set domain.cell_size=0.0068 \
  --set domain.degree=1
agree auto 1e-5 plumes --set measurements.count=400 --set domain.refine=0
agree floating 1e-5 cosine --set equation.reaction=0.01 --set measurements.count=400 --set domain.cell_size=0.0068 \
  --set domain.degree=1
agree flow 1e-5 channel --set equation.diffusion=0.4 --set domain.cell_size=4 --set domain.refine=0 \
  --set measurements.count=10 --set measurements.times=8 --set fit.prior=smooth
test -s flow-2/result_0008_part1.vtu
agree network 1e-6 rod --set fit.estimator=network

# The ranks divide the frames, and an image gets the same solver on any number of them.
awk 'BEGIN { srand(1); print "x,a,b,c,d,e,f"; for (i = 0; i < 60; i++) { x = (i + 0.5) / 60; printf "%g", x
  for (k = 1; k <= 6; k++) printf ",%g", k + cos(3.14159265 * k * x) + 0.02 * rand(); print "" } }' >frames.csv
awk 'BEGIN { srand(1); for (j = 0; j < 48; j++) for (i = 0; i < 48; i++)
  printf "%g%s", sin(i * j / 80) + 0.002 * rand() + 0.01 * sin(i * i), i < 47 ? "," : "\n" }' >image.csv
compare_results() {
  ./sourcefit run "${@:2}" --out "$1-1" --threads 1 --quiet
  two_ranks run "${@:2}" --out "$1-2" --quiet
  diff <(grep -E '"(value|std|prior|degree|name)"' "$1-1/summary.json") <(grep -E '"(value|std|prior|degree|name)"' "$1-2/summary.json")
}
compare_results frames --data frames.csv --set 'domain.box=[[0,1]]' --reaction 1 --set 'measurements.value=["a","b","c","d","e","f"]'
cmp frames-[12]/residuals_0003.csv
test -s frames-2/result_0006_part1.vtu
compare_results image --data image.csv --set 'domain.box=[[0,1],[0,1]]' --reaction 1 --set 'measurements.image=[[0,1],[0,1]]'
grep -q '"degree": 1' image-2/summary.json

./sourcefit study rod --samples 50,200 --repeats 2 --out study-1 --threads 1 --quiet
two_ranks study rod --samples 50,200 --repeats 2 --out study-2 --quiet
cmp study-[12]/rates.csv

# A batch system's variables do not stop one process, and another MPI's launcher is named.
SLURM_JOBID=1 SLURM_NODELIST=node SLURM_STEP_ID=0 ./sourcefit run bracket "${fixed[@]}" --set domain.refine=2 \
  --set domain.degree=1 --out batch --quiet
if PMI_SIZE=2 ./sourcefit run rod --out foreign 2>message; then exit 1; fi
grep -q "Open MPI's launcher" message

if two_ranks run rod --set fit.prior=l2 --out refused 2>message; then exit 1; fi
grep -q 'A run on several ranks does not work with the baselines "l2"' message
