#include "source/live/wait_kinds.h"

#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

namespace rpcscope::source {
namespace {

enum class Family : std::uint8_t { other, file, descriptor, read, write, receive, send, poll, sleep, futex };

struct SystemCall {
    int number;
    std::string_view name;
    Family family;
};

// clang-format off
#define CALL(name, family) SystemCall{SYS_##name, #name, Family::family}
constexpr std::array system_calls{
    CALL(read, read), CALL(readv, read), CALL(write, write), CALL(writev, write), CALL(sendfile, write),
    CALL(splice, write), CALL(recvfrom, receive), CALL(recvmsg, receive), CALL(recvmmsg, receive),
    CALL(sendto, send), CALL(sendmsg, send), CALL(sendmmsg, send), CALL(connect, send),
    CALL(accept, poll), CALL(accept4, poll), CALL(ppoll, poll), CALL(pselect6, poll), CALL(epoll_pwait, poll),
    CALL(nanosleep, sleep), CALL(clock_nanosleep, sleep), CALL(futex, futex),
    CALL(pread64, file), CALL(pwrite64, file), CALL(preadv, file), CALL(pwritev, file), CALL(preadv2, file),
    CALL(pwritev2, file), CALL(openat, file), CALL(openat2, file), CALL(open_by_handle_at, file),
    CALL(name_to_handle_at, file), CALL(fsync, file), CALL(fdatasync, file), CALL(sync, file),
    CALL(syncfs, file), CALL(sync_file_range, file), CALL(msync, file), CALL(fstat, file),
    CALL(newfstatat, file), CALL(statx, file), CALL(statfs, file), CALL(fstatfs, file), CALL(getdents64, file),
    CALL(lseek, file), CALL(truncate, file), CALL(ftruncate, file), CALL(fallocate, file),
    CALL(fadvise64, file), CALL(readahead, file), CALL(copy_file_range, file), CALL(mkdirat, file),
    CALL(mknodat, file), CALL(unlinkat, file), CALL(renameat, file), CALL(renameat2, file), CALL(linkat, file),
    CALL(symlinkat, file), CALL(readlinkat, file), CALL(faccessat, file), CALL(faccessat2, file),
    CALL(fchmod, file), CALL(fchmodat, file), CALL(fchown, file), CALL(fchownat, file), CALL(utimensat, file),
    CALL(getxattr, file), CALL(lgetxattr, file), CALL(fgetxattr, file), CALL(setxattr, file),
    CALL(lsetxattr, file), CALL(fsetxattr, file), CALL(listxattr, file), CALL(llistxattr, file),
    CALL(flistxattr, file), CALL(removexattr, file), CALL(lremovexattr, file), CALL(fremovexattr, file),
    CALL(chdir, file), CALL(quotactl, file), CALL(io_getevents, file),
    CALL(close, descriptor), CALL(ioctl, descriptor), CALL(fcntl, descriptor), CALL(flock, descriptor),
    CALL(mmap, other),
    CALL(munmap, other), CALL(mprotect, other), CALL(madvise, other), CALL(brk, other), CALL(clone, other),
    CALL(clone3, other), CALL(execve, other), CALL(wait4, other), CALL(waitid, other), CALL(shutdown, other),
    CALL(epoll_ctl, other), CALL(rt_sigtimedwait, other), CALL(rt_sigsuspend, other), CALL(sched_yield, other),
    CALL(restart_syscall, other), CALL(io_uring_enter, other),
#ifdef SYS_epoll_pwait2
    CALL(epoll_pwait2, poll),
#endif
#ifdef SYS_open  // arm64 has only the newer forms.
    CALL(poll, poll), CALL(select, poll), CALL(epoll_wait, poll), CALL(pause, sleep), CALL(open, file),
    CALL(creat, file), CALL(stat, file), CALL(lstat, file), CALL(access, file), CALL(mkdir, file),
    CALL(rmdir, file), CALL(unlink, file), CALL(rename, file), CALL(link, file), CALL(symlink, file),
    CALL(readlink, file), CALL(chmod, file), CALL(chown, file), CALL(lchown, file), CALL(getdents, file),
    CALL(utime, file), CALL(utimes, file), CALL(mknod, file),
#endif
};
#undef CALL
// clang-format on

struct KnownCall {
    Label name;
    Family family = Family::other;
};

const KnownCall& look_up(std::int32_t number) {
    constexpr std::size_t numbers = 1024;
    static const auto table = [] {
        std::array<KnownCall, numbers + 1> calls;
        for (std::size_t index = 0; index < numbers; ++index) {
            calls[index].name = std::make_shared<const std::string>("syscall_" + std::to_string(index));
        }
        for (const SystemCall& call : system_calls) {
            calls.at(call.number) = {std::make_shared<const std::string>(call.name), call.family};
        }
        return calls;
    }();
    return table[std::min(static_cast<std::size_t>(number), numbers)];
}

WaitKind read_or_write(const BlockedState& state, WaitKind on_socket) {
    if (state.file_type == S_IFSOCK) return on_socket;
    const bool on_file = state.file_type == S_IFREG || state.file_type == S_IFBLK;
    return on_file ? WaitKind::file_system : WaitKind::other;
}

/// In glibc a rwlock and a condition variable each have two futex words side by side.
std::uint64_t first_word(std::uint64_t futex_address) {
    return futex_address & ~std::uint64_t{7};
}

}  // namespace

Label system_call_name(std::int32_t number) {
    return look_up(number).name;
}

bool has_target(std::int32_t system_call) {
    const KnownCall& call = look_up(system_call);
    if (call.family == Family::poll) return call.name->ends_with("poll");
    return call.family != Family::other && call.family != Family::sleep && call.family != Family::futex;
}

void tell_lease_from_disk(ThreadBlocked& blocked, bool uninterruptible) {
    if (!uninterruptible && blocked.system_call && blocked.system_call->starts_with("open") &&
        blocked.target.device && blocked.target.device->starts_with("/dev/"))
        blocked.kind = WaitKind::other;
}

WaitKind wait_kind(const BlockedState& state) {
    if (state.in_iowait) return WaitKind::file_system;
    if (state.system_call < 0) return state.uninterruptible ? WaitKind::file_system : WaitKind::other;
    switch (look_up(state.system_call).family) {
        case Family::file: return WaitKind::file_system;
        // A last close can free a file's blocks. Waits for a file lock or a lingering socket are
        // interruptible.
        case Family::descriptor: return state.uninterruptible ? WaitKind::file_system : WaitKind::other;
        case Family::read: return read_or_write(state, WaitKind::socket_receive);
        case Family::write: return read_or_write(state, WaitKind::socket_send);
        // An uninterruptible wait in these is for a kernel lock or for memory, not for a peer.
        case Family::receive: return state.uninterruptible ? WaitKind::other : WaitKind::socket_receive;
        case Family::send: return state.uninterruptible ? WaitKind::other : WaitKind::socket_send;
        case Family::futex: return state.uninterruptible ? WaitKind::other : WaitKind::other_futex;
        case Family::poll: return WaitKind::poll;
        case Family::sleep: return WaitKind::sleep;
        case Family::other: break;
    }
    return WaitKind::other;
}

bool is_priority_inheriting(std::uint32_t futex_operation) {
    constexpr std::uint32_t lock_pi2 = 13;
    return futex_operation == FUTEX_LOCK_PI || futex_operation == lock_pi2;
}

WaitKind futex_wait_kind(FutexCaller caller, std::uint32_t operation, std::uint32_t expected,
                         bool has_owner) {
    if (is_priority_inheriting(operation)) return WaitKind::mutex;
    // How glibc waits for a contended mutex. A condition wait ends by taking one.
    const bool waits_like_mutex = operation == FUTEX_WAIT && expected == 2;
    switch (caller) {
        case FutexCaller::mutex: return WaitKind::mutex;
        case FutexCaller::rwlock: return WaitKind::rwlock;
        case FutexCaller::allocator_mutex:
        case FutexCaller::allocator: return WaitKind::allocator;
        case FutexCaller::condition: return waits_like_mutex ? WaitKind::mutex : WaitKind::condition;
        case FutexCaller::unknown:
            return waits_like_mutex && has_owner ? WaitKind::mutex : WaitKind::other_futex;
        case FutexCaller::not_a_lock: break;
    }
    return WaitKind::other_futex;
}

std::optional<std::uint64_t> condition_words_offset(std::uint64_t futex_address, std::uint64_t sp,
                                                    std::span<const std::uint8_t> stack) {
    constexpr std::size_t word = sizeof(std::uint64_t);
    constexpr std::size_t library_bytes = 1024;
    stack = stack.first(std::min(stack.size(), library_bytes));
    const auto word_at = [&](std::uint64_t address) {
        std::uint64_t value = 0;
        if (address - sp < stack.size() && stack.size() - (address - sp) >= word)
            std::memcpy(&value, &stack[address - sp], word);
        return value;
    };
    // For its cancellation handler, pthread_cond_wait keeps on the stack a pointer to a record, which is
    // there too and has the variable's address in its second word.
    for (std::size_t slot = 0; slot < stack.size(); slot += word) {
        const std::uint64_t record = word_at(sp + slot);
        const std::uint64_t offset = first_word(futex_address) - word_at(record + word);
        if (offset == old_condition_words_offset || offset == new_condition_words_offset) return offset;
    }
    return std::nullopt;
}

std::uint64_t lock_address(WaitKind kind, std::uint64_t futex_address, std::uint64_t condition_offset) {
    constexpr std::uint64_t rwlock_words_offset = 8;
    if (kind == WaitKind::rwlock) return first_word(futex_address) - rwlock_words_offset;
    if (kind == WaitKind::condition) return first_word(futex_address) - condition_offset;
    return futex_address;
}

}  // namespace rpcscope::source
