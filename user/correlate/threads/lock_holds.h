#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "correlate/wait.h"

namespace rpcscope::correlate {

/// The holds of one lock that a thread which is still waiting could be blamed on.
class LockHolds {
  public:
    struct Hold {
        Time from{};  ///< The release before it. The hold may have begun later, but not while anybody waited.
        Time until{};
        std::shared_ptr<const Holder> holder;  ///< Null if it is not known.

        [[nodiscard]] Duration length_since(Time time) const { return until - std::max(from, time); }
    };

    Time latest_release{};  ///< Of those that ended a long wait.

    void add(Hold hold) {
        constexpr std::size_t most_holds = 8;
        // Whoever waited through a shorter one has waited through all of this one too.
        while (!holds_.empty() && holds_.back().length_since({}) <= hold.length_since({})) holds_.pop_back();
        if (holds_.size() == most_holds) holds_.erase(holds_.begin() + most_holds / 2);
        holds_.push_back(std::move(hold));
    }

    /// The one that took the most of a wait that began at `time`. Null if none took any.
    [[nodiscard]] const Hold* longest_since(Time time) const {
        const auto longest =
            std::ranges::max_element(holds_, {}, [&](const Hold& hold) { return hold.length_since(time); });
        return longest == holds_.end() || longest->until <= time ? nullptr : &*longest;
    }

  private:
    std::vector<Hold> holds_;  ///< Oldest first, and each shorter than the one before.
};

}  // namespace rpcscope::correlate
