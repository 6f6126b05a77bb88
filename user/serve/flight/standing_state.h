#pragma once

#include <absl/container/node_hash_map.h>

#include <array>
#include <map>
#include <variant>
#include <vector>

#include "events/recent_map.h"
#include "serve/flight/open_calls.h"

namespace rpcscope {

/// Remembers the past events that still matter: names, the calls that are open, and how each thread came to
/// be where it is. With them in front, the stream can be read from any later point.
class StandingState {
  public:
    static constexpr std::size_t most_threads = 4096;
    static constexpr std::size_t steps_kept = 32;

    /// Returns the event as a recording that begins in mid-stream needs it. That lasts until the next call.
    const Event& note(const Event& event);
    void note_end(const Call& call);
    /// What a recording that begins now must say first, in order. `open` has the calls that are open.
    std::vector<Event> prelude(Time now, const std::vector<Call>& open);

  private:
    struct Message {
        Time time{};
        std::uint64_t call = 0;
    };

    /// A wake is a step of the thread that was woken.
    struct Step {
        std::uint64_t number = 0;
        std::uint64_t prompted_by = 0;  ///< For a wake: its waker's `last_heard`.
        std::variant<ThreadBlocked, ThreadResumed, ThreadChanged, FutexWake, Message> what;
    };

    struct Trail {
        std::uint32_t pid = 0;
        Label name;
        std::uint64_t last_heard = 0;  ///< For an Rx listener: the call of the packet that it read last.
        std::uint64_t count = 0;       ///< Of all its steps so far.
        std::array<Step, steps_kept> steps;

        [[nodiscard]] const Step& at(std::uint64_t index) const { return steps[index % steps_kept]; }
    };

    struct Nothing {};
    /// By thread: the number of the event from which all its steps are told.
    using FirstSteps = absl::flat_hash_map<std::uint32_t, std::uint64_t>;

    void take(const ProcessNamed& event) { processes_[event.pid] = event.name; }
    void take(const ProcessExited& event);
    void take(const ThreadNamed& event);
    void take(const ThreadChanged& event);
    void take(const ThreadBlocked& event) { add_step(event.pid, event.tid, event); }
    void take(const ThreadResumed& event) { add_step(event.pid, event.tid, event); }
    void take(const FutexWake& event);
    void take(const RpcMessage& event);
    void take(const RxMessage& event);
    void take(const ConnectionEvent& event);
    template <typename Passing>
    void take(const Passing& /*event*/) {}

    Trail* trail_of(std::uint32_t pid, std::uint32_t tid);
    template <typename What>
    void add_step(std::uint32_t pid, std::uint32_t tid, const What& what, std::uint64_t prompted_by = 0);
    [[nodiscard]] std::uint64_t first_step_to_tell(const Trail& trail, Time horizon) const;
    FirstSteps add_steps(Time horizon, Time now, std::vector<Numbered>& events) const;
    void add_stalls(std::vector<Numbered>& events) const;

    std::uint64_t number_ = 0;
    std::map<std::uint32_t, std::string> processes_;
    absl::node_hash_map<std::uint32_t, Trail> trails_;
    OpenCalls calls_;
    /// Streams that were joined by searching, and on which a call has been answered since.
    RecentMap<std::pair<SocketId, Direction>, Nothing> proven_streams_{16 * 1024};
    absl::flat_hash_map<SocketId, Numbered> stalls_;  ///< Sockets that are full.
    Event corrected_;
};

}  // namespace rpcscope
