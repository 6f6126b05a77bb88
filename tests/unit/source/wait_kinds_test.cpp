#include "source/live/wait_kinds.h"
#include "unit/layers.h"

#include <gtest/gtest.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>

namespace rpcscope {
namespace {

FutexCaller caller_in(std::initializer_list<const char*> names_from_root) {
    Stack stack;
    for (const char* name : names_from_root) stack.frames.push_back({.name = name});
    return futex_caller(stack, [](std::size_t) { return std::string(); });
}

std::uint64_t address_of(const void* pointer) {
    return reinterpret_cast<std::uintptr_t>(pointer);
}

TEST(Lease, IsAnOpenThatSleepsInterruptiblyOnALocalDisk) {
    const auto kind_of = [](int system_call, const std::string& device, bool uninterruptible) {
        ThreadBlocked blocked{.kind = WaitKind::file_system,
                              .system_call = system_call_name(system_call),
                              .target = {.device = std::make_shared<const std::string>(device)}};
        tell_lease_from_disk(blocked, uninterruptible);
        return blocked.kind;
    };
    EXPECT_EQ(kind_of(SYS_open_by_handle_at, "/dev/sdb1", false), WaitKind::other);
    EXPECT_EQ(kind_of(SYS_open_by_handle_at, "/dev/sdb1", true), WaitKind::file_system);
    EXPECT_EQ(kind_of(SYS_openat, "gluster1:/home", false), WaitKind::file_system);
    EXPECT_EQ(kind_of(SYS_pread64, "/dev/gpfs0", false), WaitKind::file_system);
}

TEST(WaitKinds, AFrozenFileSystemIsIoWithoutIowait) {
    EXPECT_EQ(wait_kind({.system_call = SYS_renameat, .uninterruptible = true}), WaitKind::file_system);
    EXPECT_EQ(wait_kind({.system_call = SYS_pwritev}), WaitKind::file_system);
}

TEST(WaitKinds, PageFaultsAndDiskWaitsInAnyCallAreIo) {
    EXPECT_EQ(wait_kind({.system_call = -1, .uninterruptible = true}), WaitKind::file_system);
    EXPECT_EQ(wait_kind({.system_call = SYS_sendmsg, .uninterruptible = true, .in_iowait = true}),
              WaitKind::file_system);
    EXPECT_EQ(wait_kind({.system_call = -1}), WaitKind::other);
}

TEST(WaitKinds, ClosingOrLockingAFileIsIoWhileTheFileSystemHasTheThread) {
    for (const int number : {SYS_close, SYS_ioctl, SYS_fcntl, SYS_flock}) {
        EXPECT_EQ(wait_kind({.system_call = number, .uninterruptible = true}), WaitKind::file_system);
        EXPECT_EQ(wait_kind({.system_call = number}), WaitKind::other);
    }
}

TEST(WaitKinds, StateDAloneIsNeitherIoNorAPeer) {
    for (const int number : {SYS_mmap, SYS_recvfrom, SYS_sendmsg, SYS_futex}) {
        EXPECT_EQ(wait_kind({.system_call = number, .uninterruptible = true}), WaitKind::other) << number;
    }
}

TEST(WaitKinds, ReadAndWriteDependOnTheDescriptor) {
    EXPECT_EQ(wait_kind({.system_call = SYS_read, .file_type = S_IFSOCK}), WaitKind::socket_receive);
    EXPECT_EQ(wait_kind({.system_call = SYS_writev, .file_type = S_IFSOCK}), WaitKind::socket_send);
    EXPECT_EQ(wait_kind({.system_call = SYS_write, .file_type = S_IFREG}), WaitKind::file_system);
    EXPECT_EQ(wait_kind({.system_call = SYS_read, .file_type = S_IFIFO}), WaitKind::other);
}

TEST(WaitKinds, OtherCallsGoByTheirNumber) {
    EXPECT_EQ(wait_kind({.system_call = SYS_recvmsg}), WaitKind::socket_receive);
    EXPECT_EQ(wait_kind({.system_call = SYS_epoll_pwait}), WaitKind::poll);
    EXPECT_EQ(wait_kind({.system_call = SYS_clock_nanosleep}), WaitKind::sleep);
    EXPECT_EQ(wait_kind({.system_call = SYS_futex}), WaitKind::other_futex);
    EXPECT_EQ(wait_kind({.system_call = 0x40000000}), WaitKind::other);
}

TEST(WaitKinds, SystemCallsAreNamedOrNumbered) {
    EXPECT_EQ(*system_call_name(SYS_fsync), "fsync");
    EXPECT_EQ(*system_call_name(1000), "syscall_1000");
    EXPECT_EQ(system_call_name(-1), nullptr);
}

TEST(FutexCallers, TheInnermostKnownFrameDecides) {
    EXPECT_EQ(caller_in({"main", "__GI___pthread_mutex_lock", "__lll_lock_wait"}), FutexCaller::mutex);
    EXPECT_EQ(caller_in({"main", "pthread_rwlock_rdlock"}), FutexCaller::rwlock);
    EXPECT_EQ(caller_in({"pthread_cond_timedwait", "libc.so.6+0x85e30"}), FutexCaller::condition);
    EXPECT_EQ(caller_in({"__libc_malloc", "__lll_lock_wait_private"}), FutexCaller::allocator);
    EXPECT_EQ(caller_in({"free", "sem_wait"}), FutexCaller::not_a_lock);
    EXPECT_EQ(caller_in({"free_export", "syscall"}), FutexCaller::unknown);
    EXPECT_EQ(caller_in({"malloc", "a", "b", "c", "d", "e", "syscall"}), FutexCaller::unknown);
    EXPECT_EQ(caller_in({}), FutexCaller::unknown);
}

/// Each frame is a file and a name, which is an offset if it starts with that file.
FutexCaller caller_among(std::initializer_list<std::pair<std::string, std::string>> frames_from_root,
                         const std::string& next_symbol = "") {
    Stack stack;
    for (const auto& [file, name] : frames_from_root) {
        stack.frames.push_back({.name = name,
                                .module = std::make_shared<const Module>(Module{"/lib/" + file}),
                                .named = !name.starts_with(file)});
    }
    return futex_caller(stack, [&](std::size_t) { return next_symbol; });
}

TEST(FutexCallers, AnyNumberOfTheCLibrarysFramesIsPassed) {
    const std::pair<std::string, std::string> nameless{"libc.so.6", "libc.so.6+0x10"};
    EXPECT_EQ(caller_among({{"libc.so.6", "pthread_cond_wait"}, nameless, nameless, nameless, nameless}),
              FutexCaller::condition);
}

TEST(FutexCallers, SignallingIsNoWaitOnTheCondition) {
    EXPECT_EQ(caller_in({"main", "pthread_cond_signal"}), FutexCaller::not_a_lock);
}

TEST(FutexCallers, ANamelessFunctionIsTheAllocatorsIfItLiesBeforeOneThatIs) {
    const auto before = [](const std::string& symbol) {
        return caller_among(
            {{"server", "handle"}, {"libc.so.6", "libc.so.6+0x10"}, {"libc.so.6", "__lll_lock_wait_private"}},
            symbol);
    };
    EXPECT_EQ(before("malloc"), FutexCaller::allocator);
    EXPECT_EQ(before("tzset"), FutexCaller::unknown);
    EXPECT_EQ(before("pthread_mutex_lock"), FutexCaller::unknown);
}

TEST(FutexCallers, OtherAllocatorsAreKnownLinkedInToo) {
    EXPECT_EQ(caller_among({{"server", "je_malloc_mutex_lock_slow"}, {"libc.so.6", "pthread_mutex_lock"}}),
              FutexCaller::allocator_mutex);
    EXPECT_EQ(caller_among({{"server", "tcmalloc::CentralFreeList::RemoveRange"},
                            {"server", "SpinLock::SlowLock"},
                            {"server", "base::internal::SpinLockDelay"},
                            {"libc.so.6", "syscall"}}),
              FutexCaller::allocator);
}

TEST(FutexCallers, JemallocsBackgroundThreadWaitsForNoLock) {
    EXPECT_EQ(
        caller_among({{"libjemalloc.so.2", "libjemalloc.so.2+0x10"}, {"libc.so.6", "pthread_cond_wait"}}),
        FutexCaller::condition);
}

TEST(FutexWaits, TheCallerTellsARwlockFromAConditionWhateverTheValue) {
    for (const std::uint32_t value : {0, 2, 3}) {
        EXPECT_EQ(futex_wait_kind(FutexCaller::rwlock, FUTEX_WAIT_BITSET, value, false), WaitKind::rwlock);
        EXPECT_EQ(futex_wait_kind(FutexCaller::condition, FUTEX_WAIT_BITSET, value, false),
                  WaitKind::condition);
    }
}

TEST(FutexWaits, TakingTheMutexBackAfterAConditionWaitIsAMutexWait) {
    EXPECT_EQ(futex_wait_kind(FutexCaller::condition, FUTEX_WAIT, 2, true), WaitKind::mutex);
}

TEST(FutexWaits, AnUnknownCallerIsALockOnlyOnEvidence) {
    EXPECT_EQ(futex_wait_kind(FutexCaller::unknown, FUTEX_WAIT, 2, true), WaitKind::mutex);
    EXPECT_EQ(futex_wait_kind(FutexCaller::unknown, FUTEX_LOCK_PI, 0, false), WaitKind::mutex);
    EXPECT_EQ(futex_wait_kind(FutexCaller::unknown, FUTEX_WAIT, 2, false), WaitKind::other_futex);
    EXPECT_EQ(futex_wait_kind(FutexCaller::unknown, FUTEX_WAIT_BITSET, 2, true), WaitKind::other_futex);
    EXPECT_EQ(futex_wait_kind(FutexCaller::not_a_lock, FUTEX_WAIT, 2, true), WaitKind::other_futex);
}

TEST(LockAddresses, EveryFutexWordOfALockLeadsToOneAddress) {
    const pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    EXPECT_EQ(lock_address(WaitKind::rwlock, address_of(&rwlock.__data.__wrphase_futex)),
              address_of(&rwlock));
    EXPECT_EQ(lock_address(WaitKind::rwlock, address_of(&rwlock.__data.__writers_futex)),
              address_of(&rwlock));
    EXPECT_EQ(lock_address(WaitKind::condition, 0x1028), lock_address(WaitKind::condition, 0x102c));
    EXPECT_EQ(lock_address(WaitKind::mutex, 0x1004), 0x1004U);
}

TEST(LockAddresses, AConditionsLayoutComesFromItsWaitersCleanupRecord) {
    constexpr std::uint64_t sp = 0x7000;
    constexpr std::uint64_t futex = 0x102c;
    const auto offset_in = [&](const std::vector<std::uint64_t>& stack) {
        return condition_words_offset(
            futex, sp,
            {reinterpret_cast<const std::uint8_t*>(stack.data()), stack.size() * sizeof(std::uint64_t)});
    };
    // Each begins with a saved register that holds the other layout's address.
    EXPECT_EQ(offset_in({0x1008, sp + 16, 7, 0x1000}), 40U);
    EXPECT_EQ(offset_in({0x1000, sp + 16, 7, 0x1008}), 32U);
    EXPECT_EQ(offset_in({0x1000, sp + 16, 7}), std::nullopt);
    EXPECT_EQ(offset_in({sp + 4, sp - 12}), std::nullopt);
    EXPECT_EQ(offset_in({}), std::nullopt);
}

}  // namespace
}  // namespace rpcscope
