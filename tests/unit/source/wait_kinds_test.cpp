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
    return futex_caller(stack);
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

}  // namespace
}  // namespace rpcscope
