#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/time.h"
#include "events/address.h"
#include "events/stack.h"

// Events about the target's processes and threads.
namespace rpcscope::inline events {

struct ProcessNamed {
    Time time{};
    std::uint32_t pid = 0;
    std::string name;
};

struct ProcessExited {
    Time time{};
    std::uint32_t pid = 0;
};

struct ThreadNamed {
    Time time{};
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    Label name;
};

struct ThreadChanged {
    enum class Kind : std::uint8_t {
        preempted,
        exited,
        events_lost,  ///< Nothing is known of the time since its previous event.
        omitted,      ///< A checkpoint leaves that time out, but knows that the thread stayed on its call.
    };

    Time time{};
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    Kind kind = Kind::preempted;
};

/// What a thread is blocked in, as far as its own state shows. Whether that is idleness is decided later.
enum class WaitKind : std::uint8_t {
    mutex,
    rwlock,
    allocator,
    condition,
    other_futex,
    file_system,
    socket_receive,
    socket_send,
    poll,
    sleep,
    other,
};

/// The file or socket that a wait is on. It names no file.
struct WaitTarget {
    enum class Kind : std::uint8_t { none, file, appended_file, internet_socket, local_socket, pipe };

    Kind kind = Kind::none;
    Label name;    ///< A file's mount point, or a socket's peer. Null if it is not known.
    Label device;  ///< What is mounted there.
};

struct ThreadBlocked {
    Time time{};
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    WaitKind kind = WaitKind::other;
    bool before_trace = false;    ///< It was found blocked, and has been for longer.
    std::uint32_t owner_tid = 0;  ///< The holder that the lock itself records, or 0.
    std::uint64_t place = 0;      ///< Equal for waits at the same code path of the same process.
    std::uint64_t address = 0;    ///< Of the lock or condition variable.
    SocketId socket = 0;
    Label lock_name;
    Label system_call;  ///< Null in a page fault.
    StackRef stack;
    WaitTarget target;
    bool stopped = false;       ///< By a signal, a debugger or the freezer, whatever it was doing.
    bool owner_exited = false;  ///< The mutex records an owner that is no thread of the process.
    /// Set if the watch between windows found it: it has provably been in this wait for that long.
    std::optional<Duration> watched_for;
};

/// A thread waits between two ordinary calls, for long enough to matter to others. The event holds its end.
struct ThreadIdled {
    Time time{};
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    Time woken_at{};
    WaitKind kind = WaitKind::condition;
};

/// Short waits for one lock at one place, by threads that were between two ordinary calls.
struct BriefLockWaits {
    Time time{};
    ThreadBlocked first;
    std::uint32_t count = 0;
    Duration total{};
    Duration longest{};
};

struct ThreadResumed {
    Time time{};
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    std::optional<Time> woken_at;
    std::uint32_t waker_tid = 0;  ///< The thread that ended its futex wait, or 0.
    bool switch_missed = false;   ///< It was found running, so it resumed at some time before this.
    /// The chain of wakes that ended its wait began with data from this peer, which is no client.
    Label back_end;
    std::optional<Time> back_end_read_at;
    bool is_watched =
        false;  ///< It ends only a wait that has `watched_for`; `woken_at` is its last sighting.
};

/// One thread ends another's futex wait. Short waits have no such event unless the waker reads Rx packets.
struct FutexWake {
    Time time{};
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    std::uint32_t woken_tid = 0;
    StackRef stack;  ///< The waker's; null if the wait was short.
};

/// Who holds the lock that a thread is still waiting for; 0 if the lock does not say.
struct LockOwnerSeen {
    Time time{};
    std::uint32_t tid = 0;
    std::uint64_t address = 0;
    std::uint32_t owner_tid = 0;
    bool owner_exited = false;
};

/// Not 100 a second, so that samples do not fall in step with the target's own timers.
inline constexpr Duration sample_period = Duration(std::chrono::seconds(1)) / 99;

/// Where a thread was running at a tick of the sampling timer. Without --profile, only a thread that keeps
/// running is sampled.
struct ThreadSampled {
    Time time{};
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    StackRef stack;
};

/// The control group of a process, or one above it, has used up its CPU quota since the previous such event.
struct CpuThrottled {
    Time time{};
    std::uint32_t pid = 0;
    Label group;
    Duration quota{};  ///< For each period.
    Duration period{};
    Duration throttled{};
};

}  // namespace rpcscope::inline events
