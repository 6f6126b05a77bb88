#pragma once

#include <array>
#include <optional>

#include "correlate/call.h"
#include "report/delays.h"

namespace rpcscope::report {

/// Splits one call's time by cause. It points into the call.
class CallDelays {
  public:
    /// A cause must take this much of the call's own time, or a long call would gather every one.
    static constexpr int min_percent_of_call = 25;

    explicit CallDelays(const correlate::Call& call);

    [[nodiscard]] Duration lost_to(Cause cause) const { return share_of(cause).lost; }
    /// Null if no single wait is known.
    [[nodiscard]] const correlate::Wait* longest_wait(Cause cause) const { return share_of(cause).longest; }
    /// Empty if the call lost no more than a healthy one may.
    [[nodiscard]] std::optional<Severity> severity(Cause cause) const;
    /// The other host that is to blame, where there is one and it is known.
    [[nodiscard]] std::optional<Address> remote_culprit(Cause cause) const;

  private:
    struct Share {
        Duration lost{};
        const correlate::Wait* longest = nullptr;

        void note(const correlate::Wait& wait) {
            if (longest == nullptr || wait.duration > longest->duration) longest = &wait;
        }
    };

    void add_lock_wait(const correlate::Wait& wait);
    Share& share_of(Cause cause) { return shares_.at(static_cast<std::size_t>(cause)); }
    [[nodiscard]] const Share& share_of(Cause cause) const {
        return shares_.at(static_cast<std::size_t>(cause));
    }

    const correlate::Call& call_;
    std::array<Share, cause_count> shares_{};
};

/// The holder at the end of a lock wait's chain, or null. For a Wait or a WaitRecord.
template <typename AnyWait>
auto last_holder(const AnyWait& wait) {
    const auto* holder = wait.holder.get();
    while (holder != nullptr && holder->blocked_in && holder->blocked_in->holder) {
        holder = holder->blocked_in->holder.get();
    }
    return holder;
}

}  // namespace rpcscope::report
