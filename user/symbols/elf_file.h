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
#include "symbols/allowance.h"

namespace rpcscope::symbols {

/// A 64-bit, little-endian ELF file that anyone may have written, and may still be writing. libelf would
/// allocate whatever its headers declare, so it is never given one: they are read once, within limits.
///
/// The factories give null for any other file, and past a limit.
class ElfFile {
  public:
    using AllowanceRef = std::shared_ptr<Allowance>;

    static std::unique_ptr<ElfFile> from_file(OpenFile file, AllowanceRef allowance);
    static std::unique_ptr<ElfFile> from_path(const std::string& path,
                                              AllowanceRef allowance = std::make_shared<Allowance>());
    static std::unique_ptr<ElfFile> from_memory(std::vector<char> image,
                                                AllowanceRef allowance = std::make_shared<Allowance>());

    [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }
    /// Built for the processor that rpcscope runs on.
    [[nodiscard]] bool is_native() const;
    /// Hexadecimal; empty if it has none.
    [[nodiscard]] const std::string& build_id() const { return build_id_; }
    [[nodiscard]] std::vector<GElf_Phdr> segments(std::uint32_t type) const;
    [[nodiscard]] std::vector<GElf_Phdr> load_segments() const { return segments(PT_LOAD); }
    /// Null if the section is absent, or is one of the empty placeholders in a debug file.
    [[nodiscard]] const Elf64_Shdr* section(std::string_view name) const;
    [[nodiscard]] const Elf64_Shdr* section(std::size_t index) const;
    [[nodiscard]] bool has_symbol_table() const { return section(".symtab") != nullptr; }
    /// False unless the file has all of it. It may have been truncated since it was opened.
    [[nodiscard]] bool read(std::uint64_t offset, std::span<std::byte> into) const;
    /// The whole file's CRC, as .gnu_debuglink records it.
    [[nodiscard]] std::optional<std::uint32_t> checksum() const;
    /// MiniDebugInfo: the compressed file in .gnu_debugdata, which names the functions not exported.
    [[nodiscard]] std::unique_ptr<ElfFile> mini_debug_info() const;

    [[nodiscard]] const AllowanceRef& allowance() const { return claim_.allowance(); }
    /// Asks for memory that stays in use while the file is open.
    [[nodiscard]] bool may_hold(std::size_t bytes) const { return claim_.add_bytes(bytes); }
    /// False, and counted as a refusal, if an amount that the file dictates is over its limit.
    [[nodiscard]] bool is_within(std::uint64_t amount, std::uint64_t limit) const {
        return amount <= limit || allowance()->refuse();
    }

  private:
    explicit ElfFile(AllowanceRef allowance);

    bool read_headers();
    template <typename Entry>
    bool read_table(std::uint64_t offset, std::uint64_t count, std::uint64_t limit, std::vector<Entry>& into);
    std::string find_build_id();

    mutable Claim claim_;
    std::optional<OpenFile> file_;
    std::vector<char> image_;
    Elf64_Ehdr header_{};
    std::vector<Elf64_Phdr> segments_;
    std::vector<Elf64_Shdr> sections_;
    std::vector<char> section_names_;
    std::string build_id_;
};

}  // namespace rpcscope::symbols
