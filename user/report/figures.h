#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "correlate/call.h"
#include "report/histogram.h"

namespace rpcscope {

/// The name of the row, in any table, that holds what has no row of its own.
inline constexpr const char* other_name = "other";

/// What the report says about any set of calls.
struct Figures {
    std::uint64_t calls = 0;
    std::uint64_t answered = 0;
    std::uint64_t aborted = 0;
    std::uint64_t unanswered = 0;
    std::uint64_t open = 0;
    std::uint64_t errors = 0;
    std::uint64_t resends = 0;
    std::uint64_t request_bytes = 0;
    std::uint64_t reply_bytes = 0;
    Histogram latency;  ///< Of answered and aborted calls.
    PhaseTimes phases;  ///< Of all calls.
    std::map<std::string, std::uint64_t> statuses;

    [[nodiscard]] Duration time() const { return phases.total(); }
    void merge(const Figures& other);
};

/// The copies and packets that this record shows were sent again. A replayed call is itself one.
std::uint64_t resends_of(const Call& call);

/// Adds calls up to Figures, leaving the naming of statuses until they are asked for.
class Tally {
  public:
    static constexpr std::size_t max_statuses = 32;

    void add(const Call& call);

    [[nodiscard]] Figures figures() const;
    /// Calls whose status is counted as `other`.
    [[nodiscard]] std::uint64_t overflows() const { return other_statuses_; }

  private:
    void count_status(const Status& status);

    Figures figures_;
    std::vector<std::pair<Status, std::uint64_t>> statuses_;
    std::uint64_t other_statuses_ = 0;
};

}  // namespace rpcscope
