#pragma once

#include <utility>

#include "report/aggregate/heavy_hitters.h"
#include "report/aggregate/place.h"
#include "report/describer.h"
#include "report/report.h"

namespace rpcscope::report {

/// Counts the samples by process, procedure and stack.
class ProfileTable {
  public:
    static constexpr std::size_t capacity = 4096;

    void add(const correlate::CpuSample& sample);
    void merge(const ProfileTable& other) { places_.merge(other.places_, &Samples::absorb); }

    [[nodiscard]] Profile profile(Duration period, Describer& describer) const;
    [[nodiscard]] HotFunction hottest() const;
    [[nodiscard]] std::uint64_t overflows() const { return places_.evictions(); }

  private:
    struct Samples {
        std::uint64_t count = 0;

        /// Every sample stands for the same time, so any unit ranks them.
        [[nodiscard]] Duration cost() const { return Duration(count); }
        void absorb(const Samples& other) { count += other.count; }
    };

    HeavyHitters<std::pair<std::uint32_t, Place>, Samples, capacity> places_;
};

}  // namespace rpcscope::report
