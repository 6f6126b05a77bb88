#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/sliding_vector.h"
#include "correlate/results.h"
#include "correlate/threads/pause.h"

namespace rpcscope::correlate {

struct MessageMark {
    std::uint64_t number = 0;
    Time time{};
};

/// Kept after `pauses` has moved on, to say what kept other calls waiting meanwhile.
struct LongPause {
    static constexpr Duration shortest = std::chrono::milliseconds(2);

    Pause pause;
    Work work;
};

/// One thread's recent past, and what it is known to be doing now.
class Thread {
  public:
    Thread(std::uint32_t pid, std::uint32_t tid, Time time)
        : ref{pid, tid, nullptr}, first_seen(time), awake_since(time), known_since_(time), last_seen_(time) {}

    ThreadRef ref;
    bool has_read_call = false;
    bool has_replied = false;
    bool was_woken_for_call = false;  ///< By an Rx listener, so it is a worker even before its first reply.
    bool has_entry = false;           ///< Its outermost function has been noted.
    Time first_seen;
    Time awake_since;  ///< The end of its latest long wait, or its latest message.
    Time last_reply_end{};
    /// What that send was for. It is placed at its entry, so samples taken inside it come after it.
    std::optional<CallRef> last_replied_to;
    WakeCause last_read = WakeCause::unknown;  ///< Set while it is an Rx listener.

    /// The call whose reply it read last, if it has read no other message since, and when.
    std::shared_ptr<const CallRef> last_answer;
    Time last_answer_at{};

    /// Calls that it has made, in the current piece of work, and that are not yet answered.
    std::vector<std::shared_ptr<const CallRef>> awaited;

    /// For checkpoints, its messages are numbered from 1.
    MessageMark last_message;
    std::uint64_t last_call_packet = 0;  ///< The number of the latest packet of an Rx call that it read.

    /// Oldest first. Outside them the thread was running, back to known_since().
    SlidingVector<Pause> pauses;

    [[nodiscard]] Time known_since() const { return known_since_; }
    [[nodiscard]] const Pause* open_pause() const {
        return !pauses.empty() && pauses.back().is_open() ? &pauses.back() : nullptr;
    }
    [[nodiscard]] Pause* open_pause() { return const_cast<Pause*>(std::as_const(*this).open_pause()); }
    /// Null if none that has ended covers that time, or if it is forgotten.
    [[nodiscard]] const LongPause* long_pause_at(Time time) const;
    /// The same for a wait between two ordinary calls.
    [[nodiscard]] std::optional<WaitKind> idle_wait_at(Time time) const;
    /// Where it ran between the two times. Null unless samples cover a good part of `cpu`.
    [[nodiscard]] StackRef running_in(Time from, Time to, Duration cpu) const;
    /// Where it ran about then. Null unless it stayed within one function and that function's near callees.
    [[nodiscard]] StackRef running_at(Time instant) const;
    /// The index of the first pause that ends after `time`.
    [[nodiscard]] std::size_t first_pause_after(Time time) const;

    std::shared_ptr<const CallRef> await(const CallRef& call);

    void keep(LongPause pause);
    void keep(const ThreadSampled& sample);
    void keep(const ThreadIdled& idled) { idle_waits_.at(idle_waits_seen_++ % idle_waits_.size()) = idled; }
    void seen_running(Time time);
    Pause& begin_pause(Pause::Kind kind, Time time);
    /// Null if the pause's beginning was not seen.
    Pause* end_pause(const ThreadResumed& resumed);
    /// Its time since its previous event is unknown.
    void skip_to(Time until);
    /// The same, and it may have left its call meanwhile.
    void lose_track(Time until);
    /// At a gap: it leaves its call, and unless it is in a watched wait, nothing is known until its next
    /// event.
    void cut(Time time);
    /// Tells the places of its waits between two times that they lay between calls, or within one.
    void vote_on_pauses(Time from, Time to, bool idle);
    /// Pauses before this belong to work that is finished, and only the last few are kept.
    void trim_history(Time time);

    /// The call that it is working on, if that is known yet.
    [[nodiscard]] const CallRef* serving() const { return serving_; }
    [[nodiscard]] Time serving_since() const { return serving_since_; }
    [[nodiscard]] bool lost_track_since(Time time) const { return last_unknown_end_ > time; }
    /// `call` must outlive its use here. It settles the Work that pending_work() has given out.
    void serve(const CallRef* call, Time since);
    /// What a hand-off worker is working on now, which is known only once it replies.
    [[nodiscard]] Work pending_work(Time now) const { return {pending_, now}; }

  private:
    void bound_pending_work();

    static constexpr std::size_t most_long_pauses = 12;

    /// The times of `long_pauses_` again. A census asks every thread, and should not have to load those.
    std::array<std::pair<Time, Time>, most_long_pauses> long_spans_{};
    std::vector<LongPause> long_pauses_;
    SlidingVector<std::pair<Time, StackRef>> samples_;
    std::array<ThreadIdled, 8> idle_waits_;
    std::size_t idle_waits_seen_ = 0;
    Time known_since_;
    Time last_seen_;
    Time last_unknown_end_{};
    const CallRef* serving_ = nullptr;
    Time serving_since_{};
    std::shared_ptr<Assignment> pending_ = std::make_shared<Assignment>();
    std::shared_ptr<Assignment> older_pending_;
};

/// A call keeps its threads alive, since it can outlast them.
using ThreadHandle = std::shared_ptr<Thread>;

}  // namespace rpcscope::correlate
