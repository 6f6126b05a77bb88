#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "symbols/address_range.h"
#include "symbols/elf_file.h"

namespace rpcscope::symbols {

enum class FrameSection : std::uint8_t { eh_frame, debug_frame };

/// Entries of call frame information, in memory and ready for libdw. That takes nothing less than an ELF
/// file, and reads all of its DWARF, so it is given one that holds only these.
class FrameTable {
  public:
    /// libdw keeps a copy of the rules for every DW_CFA_remember_state, which takes one byte.
    static constexpr std::uint32_t longest_entry = 64 << 10;

    /// All of a file's section. Null if it has none, or it is over a limit.
    static std::unique_ptr<FrameTable> of(const ElfFile& file, FrameSection section);
    /// `header` gives the address and flags of the section that `entries` are to make up.
    FrameTable(std::span<const char> entries, const Elf64_Shdr& header, FrameSection section);

    /// Null if libdw cannot read them.
    [[nodiscard]] Dwarf_CFI* rules() const { return dwarf_ ? dwarf_getcfi(dwarf_.get()) : eh_frame_.get(); }
    /// The sorted extents of the FDEs.
    [[nodiscard]] std::vector<AddressRange> function_ranges() const;

  private:
    FrameSection section_;
    std::vector<char> image_;
    std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
    std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, dwarf_end};
    std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> eh_frame_{nullptr, dwarf_cfi_end};
};

}  // namespace rpcscope::symbols
