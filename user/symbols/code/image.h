#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bounded_cache.h"
#include "symbols/code/decoder.h"
#include "symbols/elf_file.h"

namespace rpcscope::symbols::code {

/// The code and constants of an ELF file, by the addresses that it gives them. The file must outlive this.
///
/// Anyone may have written the file, so all reading of it draws on one allowance of steps.
class Image {
  public:
    static constexpr std::uint64_t most_steps = 8'000'000;

    /// Null unless it is a 64-bit, little-endian file for x86-64 or arm64.
    static std::unique_ptr<Image> of(const ElfFile& file);

    [[nodiscard]] const ElfFile& file() const { return file_; }
    [[nodiscard]] const Decoder& decoder() const { return *decoder_; }
    [[nodiscard]] bool is_relocatable() const { return is_relocatable_; }
    /// Those that are loaded from the file and never written.
    [[nodiscard]] const std::vector<GElf_Phdr>& segments() const { return segments_; }
    /// Null if `address` is in none of them.
    [[nodiscard]] const GElf_Phdr* segment_at(std::uint64_t address) const;

    /// Nothing if there is none, or the allowance is used up.
    std::optional<Instruction> instruction_at(std::uint64_t address);
    /// Little-endian, of at most 8 bytes.
    std::optional<std::uint64_t> number_at(std::uint64_t address, std::size_t bytes);
    /// Empty unless it is a C string of at most 255 characters of ASCII text.
    std::string text_at(std::uint64_t address);

    /// False if the allowance is used up.
    bool spend(std::uint64_t steps);
    [[nodiscard]] bool is_exhausted() const { return steps_ > most_steps; }

  private:
    static constexpr std::size_t page_bytes = 4096;
    static constexpr std::size_t longest_read = 256;

    Image(const ElfFile& file, std::unique_ptr<Decoder> decoder, bool is_relocatable);

    /// `longest_read` bytes or more, unless the segment ends first. They last until the next call.
    std::span<const std::uint8_t> bytes_at(std::uint64_t address);

    const ElfFile& file_;
    std::unique_ptr<Decoder> decoder_;
    bool is_relocatable_;
    std::vector<GElf_Phdr> segments_;
    /// By their first address. Each reaches `longest_read` bytes into the next.
    BoundedCache<std::uint64_t, std::vector<std::uint8_t>> pages_{14};
    std::uint64_t steps_ = 0;
};

}  // namespace rpcscope::symbols::code
