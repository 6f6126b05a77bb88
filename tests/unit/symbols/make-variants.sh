#!/bin/bash
# make-variants.sh PROGRAM...: beside each, write PROGRAM.stripped, .debug, .linked (stripped, with a debug
# link) and .mini (stripped, with MiniDebugInfo).
set -euo pipefail

for program in "$@"; do
    objcopy --only-keep-debug "$program" "$program.debug"
    objcopy --strip-all "$program" "$program.stripped"
    objcopy --add-gnu-debuglink="$program.debug" "$program.stripped" "$program.linked"
    objcopy --strip-debug "$program.debug" "$program.symbols"
    xz --force "$program.symbols"
    objcopy --add-section .gnu_debugdata="$program.symbols.xz" "$program.stripped" "$program.mini"
done
