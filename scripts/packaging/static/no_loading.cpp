// A library of the host would bring the host's C library into a process that has its own, and can crash it.
// The linker sends every request to load one here.

#include "symbols/debuginfod.h"

extern "C" void* __wrap_dlopen(const char* /*file*/, int /*mode*/) {
    return nullptr;
}

/// How glibc loads name services and character sets. It then does with those that are built in.
extern "C" void* __wrap___libc_dlopen_mode(const char* /*file*/, int /*mode*/) {
    return nullptr;
}

bool rpcscope::symbols::can_load_libraries() {
    return false;
}
