#pragma once

#include <vector>

#include "base/bounded_cache.h"
#include "correlate/results.h"
#include "report/filter_values.h"
#include "report/filters.h"

namespace rpcscope::report {

/// Applies Filters, without comparing names for every call.
class CallFilter {
  public:
    explicit CallFilter(Filters filters);

    /// Whether it counts in the figures.
    bool matches(const correlate::Call& call);
    /// Of a call that has not ended, only the peer and the procedure are judged.
    bool matches(const correlate::CallRef& call);
    /// A retransmission that belongs to no procedure is judged by its peer alone.
    bool matches(const correlate::Retransmission& retransmission);
    /// Whether a call that matches is also shown on its own.
    [[nodiscard]] bool is_slow_enough(const correlate::Call& call) const;
    /// For a call that does not match.
    void count_exclusion(const correlate::Call& call, Exclusions& exclusions);

    [[nodiscard]] const Filters& filters() const { return filters_; }

  private:
    enum class Verdict : std::uint8_t { matches, differs, lacking };

    Verdict judge(const correlate::Call& call, Filter filter);
    bool is_hidden_by_encryption(const correlate::Call& call, Filter filter);
    bool could_match(const Procedure& encrypted);
    [[nodiscard]] bool matches_peer(const Address& peer) const;
    bool matches_procedure(const Procedure& procedure);
    bool matches_status(const Status& status);

    Filters filters_;
    std::vector<Filter> in_use_;
    std::vector<ObjectChoice> objects_;
    BoundedCache<Procedure, bool> procedures_{2048};
    BoundedCache<Procedure, bool> encrypted_procedures_{256};
    BoundedCache<Status, bool> statuses_{256};
};

}  // namespace rpcscope::report
