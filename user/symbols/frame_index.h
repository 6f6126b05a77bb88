#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "symbols/elf_file.h"
#include "symbols/frame_table.h"
#include "symbols/section_reader.h"

namespace rpcscope::symbols {

/// The sorted table in .eh_frame_hdr, searched where it lies in the file, which must outlive this object.
class FrameIndex {
  public:
    /// Nothing if the file has no such table, or has it in an encoding that linkers do not use.
    static std::optional<FrameIndex> of(const ElfFile& file);

    /// One FDE and its CIE: that of the last function to start at or before `address`. Null if there is none.
    [[nodiscard]] std::unique_ptr<FrameTable> excerpt_for(std::uint64_t address) const;

  private:
    explicit FrameIndex(const ElfFile& file);

    /// Where that FDE is loaded.
    [[nodiscard]] std::optional<std::uint64_t> find_entry(std::uint64_t address) const;

    const ElfFile& file_;
    SectionReader table_;
    SectionReader frames_;
    std::uint32_t rows_ = 0;
};

}  // namespace rpcscope::symbols
