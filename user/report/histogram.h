#pragma once

#include <cstdint>
#include <vector>

#include "base/time.h"

namespace rpcscope::report {

/// Durations, counted in 64 buckets for each power of two, so that a bucket's middle is within 0.8% of
/// everything in it. Only buckets in use take memory. The minimum, maximum and sum are exact.
class Histogram {
  public:
    struct Bucket {
        Duration lowest{};
        std::uint64_t count = 0;

        bool operator==(const Bucket&) const = default;
    };

    void add(Duration value);
    void merge(const Histogram& other);

    [[nodiscard]] std::uint64_t count() const { return count_; }
    [[nodiscard]] Duration sum() const { return sum_; }
    /// These four are zero for an empty histogram.
    [[nodiscard]] Duration min() const { return count_ == 0 ? Duration{} : min_; }
    [[nodiscard]] Duration max() const { return max_; }
    [[nodiscard]] Duration mean() const;
    /// The smallest value that at least `per_mille` thousandths of the values do not exceed.
    [[nodiscard]] Duration quantile(unsigned per_mille) const;

    /// Those in use, in rising order.
    [[nodiscard]] std::vector<Bucket> buckets() const;

    bool operator==(const Histogram&) const = default;

  private:
    void add_to_bucket(std::uint64_t index, std::uint64_t count);

    /// Sorted. Each has a bucket's index in its top bits and the count below, to halve the memory.
    std::vector<std::uint64_t> cells_;
    std::uint64_t count_ = 0;
    Duration sum_{};
    Duration min_ = Duration::max();
    Duration max_{};
};

}  // namespace rpcscope::report
