#pragma once

#include <gelf.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/open_file.h"

namespace rpcscope::symbols {

/// A libelf handle with the file or memory behind it. The factories give null for anything but ELF.
class ElfFile {
  public:
    static std::unique_ptr<ElfFile> from_file(OpenFile file);
    static std::unique_ptr<ElfFile> from_path(const std::string& path);
    static std::unique_ptr<ElfFile> from_memory(std::vector<char> image);

    [[nodiscard]] Elf* handle() const { return elf_.get(); }
    /// Built for the processor that rpcscope runs on.
    [[nodiscard]] bool is_native() const;
    /// Hexadecimal; empty if it has none.
    [[nodiscard]] std::string build_id() const;
    [[nodiscard]] std::vector<GElf_Phdr> load_segments() const;
    /// Null if the section is absent, or is one of the empty placeholders in a debug file.
    [[nodiscard]] Elf_Scn* section(std::string_view name) const;
    [[nodiscard]] bool has_symbol_table() const { return section(".symtab") != nullptr; }
    /// False unless the file has all of it. It may have been truncated since it was opened.
    [[nodiscard]] bool read(std::uint64_t offset, std::span<std::byte> into) const;
    /// The whole file's CRC, as .gnu_debuglink records it.
    [[nodiscard]] std::optional<std::uint32_t> checksum() const;
    /// MiniDebugInfo: the compressed file in .gnu_debugdata, which names the functions not exported.
    [[nodiscard]] std::unique_ptr<ElfFile> mini_debug_info() const;

  private:
    ElfFile();

    std::optional<OpenFile> file_;
    std::vector<char> image_;
    std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
};

}  // namespace rpcscope::symbols
