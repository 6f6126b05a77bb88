#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>

#include "symbols/address_range.h"
#include "symbols/code/image.h"

namespace rpcscope::symbols::code {

/// Which part of a file's code takes the address of each of its constants.
class References {
  public:
    /// Nothing if the file has too much code, or cannot be read.
    static std::optional<References> of(const ElfFile& file, Image& image);

    [[nodiscard]] bool is_used_outside(std::uint64_t constant, const AddressRange& function) const;

  private:
    /// From the first use to the last.
    absl::flat_hash_map<std::uint64_t, AddressRange> uses_;
};

}  // namespace rpcscope::symbols::code
