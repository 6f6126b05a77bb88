#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "symbols/elf_file.h"

namespace rpcscope::symbols {

/// Reads parts of a section and keeps nothing. The file must outlive the reader.
class SectionReader {
  public:
    /// A section that is null or compressed reads as empty.
    SectionReader(const ElfFile& file, const Elf64_Shdr* section);

    [[nodiscard]] const GElf_Shdr& header() const { return header_; }

    /// False unless all of it is in the section, and the file still has it.
    [[nodiscard]] bool read(std::uint64_t offset, std::span<std::byte> into) const;

    template <typename Value>
    [[nodiscard]] std::optional<Value> value_at(std::uint64_t offset) const {
        Value value{};
        return read(offset, std::as_writable_bytes(std::span(&value, 1))) ? std::optional(value)
                                                                          : std::nullopt;
    }

    /// Cut at 2,048 bytes. Empty if it cannot be read, or has no end.
    [[nodiscard]] std::string string_at(std::uint64_t offset) const;

  private:
    const ElfFile& file_;
    GElf_Shdr header_{};
};

}  // namespace rpcscope::symbols
