#!/usr/bin/env bash
# Installs the Debian 12 packages that sourcefit needs, and builds it. Then:
#   ./setup.sh           runs the case `plumes`
#   ./setup.sh test      runs the tests
#   ./setup.sh quick     runs all but the slow tests
#   ./setup.sh sanitize  runs the unit tests with assertions, AddressSanitizer and UBSan, in build-sanitize
#   ./setup.sh package   makes build-package/sourcefit_*.deb, for any processor with AVX2
#   ./setup.sh install PACKAGE...   only installs those packages too
# Further arguments go to CMake, as in ./setup.sh test -DSOURCEFIT_WERROR=ON.
set -euo pipefail
cd "$(dirname "$0")"

packages=(
  g++ cmake ninja-build catch2 ccache libboost-program-options-dev libboost-serialization-dev
  libdeal.ii-dev libeigen3-dev libfast-float-dev
  libfftw3-dev libfmt-dev libgdal-dev libgmsh-dev libjs-chart.js libmuparser-dev libopenblas-dev libsuitesparse-dev
  libtbb-dev libtomlplusplus-dev libutfcpp-dev libvtk9-dev mold nlohmann-json3-dev openmpi-bin pybind11-dev
  python3-dev python3-numpy
)

install_packages() {
  local missing=() as_root=() package
  for package in "${packages[@]}" "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}"
}

# build FOLDER TARGET [CMAKE ARGUMENT]...
build() {
  # One compiler can take 3 GB.
  local jobs=$(($(awk '/MemAvailable/ { print $2 }' /proc/meminfo) / 3000000))
  ((jobs <= $(nproc))) || jobs=$(nproc)
  CMAKE_GENERATOR=Ninja cmake -S . -B "$1" "${@:3}"
  cmake --build "$1" --target "$2" --parallel $((jobs > 0 ? jobs : 1))
}

task=run
[[ $# == 0 || $1 == -D* ]] || { task=$1; shift; }
case $task in
  run)
    install_packages
    build build sourcefit "$@"
    build/sourcefit run plumes
    ;;
  test)
    # A bare root has no /etc/hosts, without which the browser cannot be reached. netbase writes one.
    install_packages chromium chromium-driver fonts-dejavu-core netbase python3-meshio python3-openpyxl \
      python3-selenium
    build build all "$@"
    ctest --test-dir build --output-on-failure --parallel "$(nproc)"
    ;;
  quick)
    install_packages
    build build all "$@"
    ctest --test-dir build --output-on-failure --parallel "$(nproc)" --label-regex quick
    ;;
  sanitize)
    install_packages
    build build-sanitize sanitized_tests -DCMAKE_BUILD_TYPE=Sanitize "$@"
    ctest --test-dir build-sanitize --output-on-failure --parallel "$(nproc)" --label-regex sanitize
    ;;
  package)
    install_packages dpkg-dev file
    build build-package package -DSOURCEFIT_ARCH=x86-64-v3 -DSOURCEFIT_TESTS=OFF "$@"
    ;;
  install)
    install_packages "$@"
    ;;
  *)
    sed -n '2,9s/^# //p' "$(basename "$0")" >&2
    exit 2
    ;;
esac
