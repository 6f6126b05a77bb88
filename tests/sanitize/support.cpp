// Linked into each test and fuzzer of the sanitizer build.
#include <malloc.h>

#include <cstddef>

extern "C" {

// Its header comes with the compiler, and the linter has none.
std::size_t __sanitizer_get_current_allocated_bytes();  // NOLINT(readability-identifier-naming)

// ASan replaces the allocator but not this function, so a test of memory would compare zeros.
struct mallinfo2 mallinfo2() noexcept {
    return {.uordblks = __sanitizer_get_current_allocated_bytes()};
}

const char* __ubsan_default_options() {  // NOLINT(readability-identifier-naming)
    return "print_stacktrace=1";
}
}
