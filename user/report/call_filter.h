#pragma once

#include <absl/container/flat_hash_map.h>

#include <utility>

#include "correlate/results.h"
#include "report/filters.h"

namespace rpcscope {

/// Applies Filters, without comparing names for every call.
class CallFilter {
  public:
    explicit CallFilter(Filters filters) : filters_(std::move(filters)) {}

    /// Whether it counts in the figures.
    bool matches(const Call& call) { return matches(call.id); }
    bool matches(const CallRef& call);
    /// An incident that belongs to no procedure is judged by its peer alone.
    bool matches(const Incident& incident);
    /// Whether a call that matches is also shown on its own.
    [[nodiscard]] bool is_slow_enough(const Call& call) const;

    [[nodiscard]] const Filters& filters() const { return filters_; }

  private:
    [[nodiscard]] bool matches_peer(const Address& peer) const;
    bool matches_procedure(const Procedure& procedure);

    Filters filters_;
    absl::flat_hash_map<Procedure, bool> verdicts_;
};

}  // namespace rpcscope
