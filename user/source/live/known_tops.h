#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/bounded_cache.h"
#include "bpf/records.h"
#include "symbols/symbolizer.h"

namespace rpcscope::source {

/// Recognises the top of a stack without unwinding it again: by its registers and depth, and by finding the
/// same return addresses in the same places.
class KnownTops {
  public:
    /// The key that an equal top was remembered under.
    std::optional<std::uint64_t> find(const stack_record& record);
    /// `top` is the record's first SHORT_STACK_BYTES, unwound.
    void remember(const stack_record& record, const symbols::Backtrace& top, std::uint64_t key);

  private:
    struct ReturnAddress {
        std::uint32_t offset = 0;
        std::uint64_t word = 0;  ///< As it lies on the stack.
    };

    struct Top {
        std::vector<ReturnAddress> return_addresses;
        std::uint64_t key = 0;
    };

    BoundedCache<std::uint64_t, std::vector<Top>> tops_{1792};
};

}  // namespace rpcscope::source
