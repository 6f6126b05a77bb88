#pragma once

#include <cstdint>
#include <vector>

#include "base/bounded_cache.h"

namespace rpcscope::source {

/// Under --paths: the handles of the files used last, by GaneshaFile::hash. A handle opens its file for
/// whoever has it, so these stay in the tracer's memory and reach no event.
class FileHandles : public BoundedCache<std::uint64_t, std::vector<std::uint8_t>> {
  public:
    static constexpr std::size_t capacity = 56 * 1024;

    FileHandles() : BoundedCache(capacity) {}
};

}  // namespace rpcscope::source
