#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "symbols/address_range.h"
#include "symbols/elf_file.h"
#include "symbols/frame_index.h"
#include "symbols/frame_rule.h"
#include "symbols/frame_table.h"

namespace rpcscope::symbols {

/// The call frame information in one section of a file, which must outlive this object.
class CallFrames {
  public:
    CallFrames(const ElfFile& file, FrameSection section);

    /// Nothing if the section does not cover `address`.
    [[nodiscard]] std::optional<FrameRule> rule_at(std::uint64_t address) const;
    std::optional<AddressRange> function_at(std::uint64_t address);

  private:
    /// With it, one function's entry is read at a time. Without it, the members below hold the whole section.
    std::optional<FrameIndex> index_;
    std::unique_ptr<FrameTable> whole_;
    std::optional<std::vector<AddressRange>> functions_;
};

}  // namespace rpcscope::symbols
