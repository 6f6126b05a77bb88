#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "symbols/address_range.h"
#include "symbols/elf_file.h"
#include "symbols/frame_index.h"
#include "symbols/frame_rule.h"

namespace rpcscope::symbols {

enum class FrameSection : std::uint8_t { eh_frame, debug_frame };

/// The call frame information in one section of a file, which must outlive this object.
class CallFrames {
  public:
    CallFrames(const ElfFile& file, FrameSection section);

    /// Nothing if the section does not cover `address`.
    [[nodiscard]] std::optional<FrameRule> rule_at(std::uint64_t address) const;
    std::optional<AddressRange> function_at(std::uint64_t address);

  private:
    const ElfFile& file_;
    FrameSection section_;
    /// With it, one function's entry is read at a time. Without it, the members below hold the whole section.
    std::optional<FrameIndex> index_;
    std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, dwarf_end};
    std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> eh_frame_{nullptr, dwarf_cfi_end};
    std::optional<std::vector<AddressRange>> functions_;
};

}  // namespace rpcscope::symbols
