#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "correlate/call.h"
#include "report/histogram.h"

namespace rpcscope::report {

/// The name of the row, in any table, that holds what has no row of its own.
inline constexpr const char* other_name = "other";

/// Calls by the name of their status.
using StatusCounts = std::map<std::string, std::uint64_t>;

/// Those that are errors, the commonest first.
std::vector<std::pair<std::string, std::uint64_t>> errors_among(const StatusCounts& statuses);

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
    Histogram latency;             ///< Of answered and aborted calls.
    correlate::PhaseTimes phases;  ///< Of all calls.
    StatusCounts statuses;

    [[nodiscard]] Duration time() const { return phases.total(); }
    [[nodiscard]] bool is_empty() const { return calls == 0 && resends == 0; }
    void merge(const Figures& other);
};

/// The copies and packets that this record shows were sent again. A replayed call is itself one.
std::uint64_t resends_of(const correlate::Call& call);

/// Counts calls by status, leaving the names until they are asked for.
class StatusTally {
  public:
    static constexpr std::size_t capacity = 32;

    void add(const Status& status, std::uint64_t calls = 1);
    void merge(const StatusTally& other);
    [[nodiscard]] StatusCounts named() const;
    /// Calls whose status is counted as `other`.
    [[nodiscard]] std::uint64_t overflows() const { return others_; }

  private:
    std::vector<std::pair<Status, std::uint64_t>> statuses_;
    std::uint64_t others_ = 0;
};

/// Adds calls up to Figures.
class Tally {
  public:
    void add(const correlate::Call& call);

    void merge(const Tally& other);
    [[nodiscard]] Figures figures() const;
    /// The same without the statuses, at no cost.
    [[nodiscard]] const Figures& counts() const { return figures_; }
    [[nodiscard]] std::uint64_t overflows() const { return statuses_.overflows(); }

  private:
    Figures figures_;
    StatusTally statuses_;
};

}  // namespace rpcscope::report
