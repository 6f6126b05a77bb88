#pragma once

#include <utility>

#include "base/bounded_cache.h"
#include "correlate/results.h"
#include "report/filters.h"

namespace rpcscope::report {

/// Applies Filters, without comparing names for every call.
class CallFilter {
  public:
    explicit CallFilter(Filters filters) : filters_(std::move(filters)) {}

    /// Whether it counts in the figures.
    bool matches(const correlate::Call& call) { return matches(call.id); }
    bool matches(const correlate::CallRef& call);
    /// A retransmission that belongs to no procedure is judged by its peer alone.
    bool matches(const correlate::Retransmission& retransmission);
    /// Whether a call that matches is also shown on its own.
    [[nodiscard]] bool is_slow_enough(const correlate::Call& call) const;

    [[nodiscard]] const Filters& filters() const { return filters_; }

  private:
    [[nodiscard]] bool matches_peer(const Address& peer) const;
    bool matches_procedure(const Procedure& procedure);

    Filters filters_;
    BoundedCache<Procedure, bool> matches_{2048};
};

}  // namespace rpcscope::report
