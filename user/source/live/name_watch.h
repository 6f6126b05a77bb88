#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <set>

#include "base/background_thread.h"
#include "base/mailbox.h"
#include "source/live/probes.h"
#include "source/live/targets.h"

namespace rpcscope::source {

/// Decides about the processes with a followed name that the probes do not make targets by themselves: those
/// of users other than root, and those that found no room. A thread of its own searches /proc for them.
class NameWatch {
  public:
    struct Changes {
        std::vector<Candidate> to_add;
        std::vector<std::uint32_t> to_drop;
        std::uint64_t passed_over = 0;  ///< Those that were not at the search before.
    };

    /// Makes the first search. The probes must follow the names already.
    NameWatch(const Probes& probes, Targets targets);

    void start();
    /// What follows from the latest search, and from the sorted pids of the targets.
    Changes review(const std::vector<std::uint32_t>& traced, Time now);
    std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

  private:
    Duration search_if_due();
    void apply(std::vector<Candidate> found, const std::vector<std::uint32_t>& traced, bool shuns_guests,
               Changes& changes);

    const Probes& probes_;
    const Targets targets_;

    std::uint64_t names_left_;
    Time searched_at_{};
    bool follows_up_ = false;
    /// Whether any process is held to a share, or waits for one.
    std::atomic<bool> keeps_searching_ = false;
    Mailbox<std::vector<Candidate>> searches_;

    std::map<std::uint32_t, Standing> within_shares_;
    std::set<std::uint32_t> passed_over_;
    std::set<std::pair<std::uint32_t, Refusal>> warned_;
    std::vector<std::string> warnings_;
    Time shuns_guests_until_{};
    std::optional<BackgroundThread> thread_;
};

}  // namespace rpcscope::source
