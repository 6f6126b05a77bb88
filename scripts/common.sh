# shellcheck shell=bash
# Sourced by the other scripts, which then run from the top of the checkout.

export RPCSCOPE_BUILD PYTHONDONTWRITEBYTECODE=1
[[ -z ${RPCSCOPE_BUILD:-} ]] || RPCSCOPE_BUILD=$(realpath -m "$RPCSCOPE_BUILD")
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
: "${RPCSCOPE_BUILD:=$PWD/build}"
PATH=$PATH:/usr/sbin:/sbin

require_root() {
    ((EUID == 0)) && return
    echo "${0##*/}: tracing and the labs need root; run this with sudo" >&2
    exit 1
}

# Under sudo, the build folder must stay usable by the user who owns the checkout.
as_user() {
    if ((EUID == 0)) && [[ ${SUDO_USER:-} == "$(stat -c %U .)" ]]; then
        runuser -u "$SUDO_USER" -- "$@"
    else
        "$@"
    fi
}

configure() { # CMAKE-OPTION...
    # A folder that is already configured keeps its generator.
    as_user env CMAKE_GENERATOR=Ninja cmake -S . -B "$RPCSCOPE_BUILD" --log-level=WARNING "$@"
}

# shellcheck disable=SC2120 # most callers need no option
configure_for_tests() { # CMAKE-OPTION...
    configure -DRPCSCOPE_TESTS=ON -DRPCSCOPE_WERROR=ON "$@"
}

build() { # CMAKE-BUILD-OPTION...
    as_user cmake --build "$RPCSCOPE_BUILD" --parallel "$(nproc)" "$@"
}

# The unit tests and the fuzzers have a folder of their own, which clang builds with ASan and UBSan.
SANITIZED_BUILD=$RPCSCOPE_BUILD/sanitize

build_sanitized() { # TARGET...
    local RPCSCOPE_BUILD=$SANITIZED_BUILD
    configure -DRPCSCOPE_TESTS=ON -DRPCSCOPE_WERROR=ON -DRPCSCOPE_SANITIZE=ON -DCMAKE_CXX_COMPILER=clang++ &&
        build --target "$@"
}

# Runs one command in the background, only while a processor would otherwise be idle.
start_in_spare_time() { # COMMAND...
    spare_time_log=$(mktemp)
    set -m # In a process group of its own, so that all of it can be ended.
    (chrt --idle --pid 0 "$BASHPID" && "$@") </dev/null &>"$spare_time_log" &
    spare_time_job=$!
    set +m
    trap '[[ -z $spare_time_job ]] || kill -- "-$spare_time_job" 2>/dev/null; rm -f "$spare_time_log"' EXIT
}

# Prints that command's output, and returns its status.
await_spare_time() {
    local status=0
    wait "$spare_time_job" || status=$?
    spare_time_job=
    cat "$spare_time_log"
    rm "$spare_time_log"
    return "$status"
}
