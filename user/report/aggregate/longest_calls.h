#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "report/describer.h"

namespace rpcscope::report {

/// Keeps whole the longest of the calls that it is offered.
class LongestCalls {
  public:
    explicit LongestCalls(std::size_t capacity) : capacity_(capacity) {}

    void offer(const correlate::Call& call);
    void merge(const LongestCalls& other) {
        for (const correlate::Call& call : other.calls_) offer(call);
        offered_ += other.left_out();
    }

    /// Longest first.
    [[nodiscard]] std::vector<CallRecord> records(Describer& describer) const;
    [[nodiscard]] std::uint64_t left_out() const { return offered_ - calls_.size(); }

  private:
    std::size_t capacity_;
    std::vector<correlate::Call> calls_;
    /// A heap of totals and positions in `calls_`, shortest on top. The calls themselves never move.
    std::vector<std::pair<Duration, std::size_t>> heap_;
    std::uint64_t offered_ = 0;
};

}  // namespace rpcscope::report
