#pragma once

#include <cstddef>
#include <utility>

#include "events/recent_map.h"
#include "serve/metrics.h"

namespace rpcscope {

/// Adds results up under labels that no client can add to. A number that the protocols' tables lack is
/// "other", so the rows are bounded by those tables, and nothing can take the place of a real procedure.
class CallCounter : public ResultSink {
  public:
    static constexpr std::size_t most_locks = 512;
    static constexpr std::size_t longest_lock_name = 200;

    /// With no `most_peers`, peers are not counted.
    explicit CallCounter(std::size_t most_peers);
    CallCounter(const CallCounter&) = delete;
    CallCounter& operator=(const CallCounter&) = delete;

    void on_call(const Call& call) override;
    void on_lock_wait(const LockWait& wait) override;
    void on_incident(const Incident& incident) override;

    [[nodiscard]] const Counters& counters() const { return counters_; }

  private:
    using Row = std::pair<const ProcedureLabels, ProcedureCounts>;
    static constexpr std::size_t most_cached = 2048;

    Row& row_of(const CallRef& call);
    std::uint64_t& errors_of(const Row& row, const Status& status);
    LockCounts& counts_of(const Lock& lock);
    PeerCounts& counts_of_peer(const Call& call, const Row& row);

    std::size_t most_peers_;
    std::size_t named_locks_ = 0;
    Counters counters_;
    // Names are looked up once for each number, and not for each call.
    RecentMap<std::pair<Role, Procedure>, Row*> rows_{most_cached};
    RecentMap<std::pair<const Row*, Status>, std::uint64_t*> errors_{most_cached};
};

}  // namespace rpcscope
