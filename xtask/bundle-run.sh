#!/usr/bin/env bash
# Runs warpmat's bundle on a GPU machine. With no arguments it runs every step, in this order. A failed step does not
# stop the others.
#
#   test         the whole suite, in each tier
#   size         every family on more than 2^32 elements, and on a dimension of 2^31 - 1 (needs 70 GB on the GPU)
#   differential 100,000 random operations in each tier, against the emulator and the CPU reference
#   examples     the examples, each of which checks its result, and the template's program
#   memcheck     the suite, except its large cases, under that compute-sanitizer tool
#   racecheck    as memcheck, without the tests that launch from several threads at once, which that tool fails to track
#   initcheck    as memcheck
#   synccheck    as memcheck
#   sanitizers   the seeded bugs under our checker and all four tools, into checker.md and checker-logs/
#   counters     the profiler's counters against Nsight Compute's, into counters.md and counter-logs/ (needs ncu)
#   user-speed   users' kernels and operations against their peers, into user-speed.md and custom-speed.md (needs CuPy,
#                JAX and PyTorch)
#   course       the course's kernel variants against their ceilings, into times.txt (needs PyTorch)
#   criterion    warpmat's own benchmarks
#   tune         the cost models' parameters for this GPU, into tuned.rs
#   accuracy     the error of f32 products against cuBLAS's, into accuracy.md (needs PyTorch)
#   compare      warpmat against its peers, into speed.md and speed.svg (needs PyTorch, CuPy, JAX, NPP and Matplotlib)
set -euo pipefail
cd "$(dirname "$0")"
python3 -m tarfile --extract programs.tar.xz
steps=(test size differential examples memcheck racecheck initcheck synccheck sanitizers counters user-speed course
  criterion tune accuracy compare)

list_tests() {
  ./suite --list "$@" | sed -n 's/: test$//p'
}

# Under the sanitizer a test takes seconds to minutes, so they are sharded over many processes. Each is single-threaded,
# since the tool loses track of concurrent launches. It reports deliberate driver errors too, so `provoked_` is skipped.
run_sanitizer() {
  list_tests --skip large:: --skip size:: --skip differential:: --skip provoked_ "${@:2}" |
    xargs --max-procs "$(nproc)" --max-args 2 sh -c '
      compute-sanitizer --error-exitcode 1 --require-cuda-init no --tool "$0" ./suite --quiet --test-threads 1 --exact "$@" ||
        ! echo "$0 failed on: $*"' "$1"
}

# An illegal address is a sticky error that fails all later tests, so each failed test is rerun in its own process.
run_size_tests() {
  ./suite --ignored --test-threads 1 size:: | tee size.log && return
  sed -n 's/^test \(.*\) \.\.\. FAILED$/\1/p' size.log | xargs --max-args 1 ./suite --ignored --quiet --exact
  return 1
}

run_suite_in_each_tier() {
  local status=0
  # The empty name is the GPU's highest tier.
  for tier in "" sm90 portable baseline; do
    WARPMAT_TIER=$tier ./suite "$@" || status=1
  done
  return $status
}

run_step() {
  case $1 in
    test) run_suite_in_each_tier --quiet && ./memory --nocapture ;;
    size) run_size_tests ;;
    differential) run_suite_in_each_tier --ignored --nocapture differential::long ;;
    examples) ./tour && ./edges && ./ridge && ./life && ./my-program ;;
    # Without the pool, each matrix is a separate allocation, whose bounds the tool knows.
    memcheck | initcheck | synccheck) WARPMAT_POOL=off run_sanitizer "$1" ;;
    # It checks only shared memory.
    racecheck) run_sanitizer racecheck --skip threads:: --skip threads_share ;;
    sanitizers) python3 sanitizers.py ;;
    counters) python3 counters.py ;;
    user-speed) python3 user_speed.py && XLA_PYTHON_CLIENT_PREALLOCATE=false python3 custom_speed.py ;;
    course) python3 ceilings.py ;;
    criterion) CRITERION_HOME=criterion ./operations --bench ;;
    tune) ./tune tuned.rs ;;
    accuracy) python3 accuracy.py ;;
    compare) python3 compare.py --seed "$RANDOM" ;;
    *) echo "no step '$1': choose from ${steps[*]}" >&2 && return 2 ;;
  esac
}

[ $# -gt 0 ] || set -- "${steps[@]}"
failed=()
for name in "$@"; do
  echo "== $name"
  run_step "$name" || failed+=("$name")
done
[ ${#failed[@]} -eq 0 ] || { echo "failed: ${failed[*]}" >&2 && exit 1; }
