#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "base/time.h"
#include "symbols/symbolizer.h"

namespace rpcscope::source {

/// Learns from the kernel which files a command and its children map. They can be gone before /proc is read.
class MappingWatch {
  public:
    /// The process must have one thread. Without access to perf events, it is left inactive.
    explicit MappingWatch(std::uint32_t pid);
    ~MappingWatch();
    MappingWatch(const MappingWatch&) = delete;
    MappingWatch& operator=(const MappingWatch&) = delete;

    [[nodiscard]] bool is_active() const { return !rings_.empty(); }
    /// Tells the symbolizer of each fork, exec and mapping up to `time`.
    void apply_until(Time time, symbols::Symbolizer& symbolizer);

  private:
    void read_ring(void* ring);
    static void apply(std::span<const std::uint8_t> record, symbols::Symbolizer& symbolizer);

    std::vector<void*> rings_;
    std::multimap<Time, std::vector<std::uint8_t>> pending_;
    Time read_at_{};
};

}  // namespace rpcscope::source
