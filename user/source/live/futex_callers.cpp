#include "source/live/futex_callers.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace rpcscope::source {
namespace {

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool is_in_library(const Frame& frame, std::initializer_list<std::string_view> prefixes) {
    const std::string_view path = frame.module ? frame.module->path : std::string_view();
    return starts_with_any(path.substr(path.find_last_of('/') + 1), prefixes);
}

bool is_in_c_library(const Frame& frame) {
    return is_in_library(frame, {"libc.so", "libc-", "libpthread"});
}

/// "int_free" for "_int_free.part.0".
std::string_view undecorated(std::string_view name) {
    for (const std::string_view decoration : {"__GI_", "__libc_"}) {
        if (name.starts_with(decoration)) name.remove_prefix(decoration.size());
    }
    name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
    return name.substr(0, name.find('.'));
}

bool is_of_glibc_allocator(std::string_view name) {
    constexpr auto functions = std::to_array<std::string_view>(
        {"malloc", "malloc2", "calloc", "calloc2", "realloc", "free", "cfree", "memalign", "mid_memalign",
         "aligned_alloc", "posix_memalign", "malloc_trim", "int_free", "int_free_chunk", "int_malloc",
         "arena_get2", "arena_get_retry", "default_morecore"});
    return std::ranges::count(functions, undecorated(name)) > 0;
}

FutexCaller caller_named(std::string_view decorated) {
    const std::string_view name = undecorated(decorated);
    if (starts_with_any(name, {"pthread_mutex_", "mtx_"})) return FutexCaller::mutex;
    if (name.starts_with("pthread_rwlock_")) return FutexCaller::rwlock;
    // Signalling can wait too, on other words of the variable, for earlier waiters to leave.
    if (starts_with_any(name, {"pthread_cond_", "cnd_"}))
        return name.find("wait") != std::string_view::npos ? FutexCaller::condition : FutexCaller::not_a_lock;
    if (starts_with_any(name,
                        {"sem_", "new_sem_", "pthread_join", "pthread_clockjoin", "pthread_barrier_"})) {
        return FutexCaller::not_a_lock;
    }
    return is_of_glibc_allocator(name) ? FutexCaller::allocator : FutexCaller::unknown;
}

// The names are for a program that has jemalloc or tcmalloc linked in.
bool is_in_other_allocator(const Frame& frame) {
    return is_in_library(frame, {"libjemalloc", "libtcmalloc"}) ||
           starts_with_any(frame.name, {"malloc_mutex_lock", "je_malloc_mutex_lock", "tcmalloc::"});
}

bool awaits_grace_period(const Frame& frame) {
    return is_in_library(frame, {"liburcu"}) && (frame.name.find("synchronize_rcu") != std::string::npos ||
                                                 frame.name.find("_barrier") != std::string::npos);
}

}  // namespace

FutexCaller futex_caller(const Stack& stack, SymbolAfterFrame symbol_after) {
    // Further out than this, a name outside the C library is the program's and says nothing about the wait.
    constexpr std::ptrdiff_t library_frames = 4;
    const auto innermost = stack.frames.rbegin();
    const auto outermost = stack.frames.rend();
    const auto first_outside = std::find_if_not(innermost, outermost, is_in_c_library);
    const auto near = [&](const auto& frame) { return frame + std::min(library_frames, outermost - frame); };

    // liburcu's mutex only lines up those who wait, and its owner is waiting for the same readers.
    if (std::any_of(first_outside, near(first_outside), awaits_grace_period)) return FutexCaller::not_a_lock;

    FutexCaller caller = FutexCaller::unknown;
    const auto last = std::max(first_outside, near(innermost));
    for (auto frame = innermost; frame != last && caller == FutexCaller::unknown; ++frame)
        caller = caller_named(frame->name);

    if (std::any_of(innermost, near(first_outside), is_in_other_allocator)) {
        if (caller == FutexCaller::mutex) return FutexCaller::allocator_mutex;
        if (caller == FutexCaller::unknown) return FutexCaller::allocator;
    }
    // malloc may jump to a static function, and leave no frame of its own. So may localtime, for another
    // lock. The compiler puts such a function before the exported ones of its source file.
    if (caller == FutexCaller::unknown && first_outside != innermost && !first_outside[-1].named &&
        is_of_glibc_allocator(symbol_after(first_outside - innermost - 1)))
        return FutexCaller::allocator;
    return caller;
}

}  // namespace rpcscope::source
