#pragma once

#include <utility>
#include <vector>

#include "report/heavy_hitters.h"
#include "report/report.h"

namespace rpcscope {

/// The files and volumes that cost the most time.
class ObjectTable {
  public:
    static constexpr std::size_t capacity = 2048;
    static constexpr std::size_t max_rows = 100;

    void add(const Call& call);

    /// The costliest `max_rows`, and `other` for the rest.
    [[nodiscard]] std::vector<ObjectRow> rows() const;
    [[nodiscard]] std::uint64_t overflows() const { return objects_.evictions(); }

  private:
    HeavyHitters<std::pair<Protocol, std::uint32_t>, ObjectFigures, capacity> objects_;
};

}  // namespace rpcscope
