#pragma once

#include <utility>
#include <vector>

#include "report/aggregate/heavy_hitters.h"
#include "report/report.h"

namespace rpcscope::report {

/// The files and volumes that cost the most time.
class ObjectTable {
  public:
    static constexpr std::size_t capacity = 2048;
    static constexpr std::size_t max_rows = 100;

    void add(const correlate::Call& call);
    void merge(const ObjectTable& other) { objects_.merge(other.objects_, &ObjectFigures::absorb); }

    /// The costliest `max_rows`, and `other` for the rest.
    [[nodiscard]] std::vector<ObjectRow> rows() const;
    [[nodiscard]] std::uint64_t overflows() const { return objects_.evictions(); }

  private:
    HeavyHitters<std::pair<Protocol, std::uint32_t>, ObjectFigures, capacity> objects_;
};

}  // namespace rpcscope::report
