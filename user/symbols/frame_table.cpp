#include "symbols/frame_table.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

#include "symbols/architecture.h"
#include "symbols/function_ranges.h"

namespace rpcscope::symbols {
namespace {

constexpr std::uint64_t most_frame_bytes = std::uint64_t{16} << 20;
/// libdw keeps each entry that it passes in a tree, and the functions' extents are kept too.
constexpr std::size_t memory_per_frame_byte = 8;
constexpr std::size_t frames_index = 2;

bool has_short_entries(const Elf_Data& frames) {
    std::uint32_t length = 0;
    for (std::size_t offset = 0; offset + sizeof length <= frames.d_size; offset += sizeof length + length) {
        std::memcpy(&length, static_cast<const char*>(frames.d_buf) + offset, sizeof length);
        if (length > FrameTable::longest_entry) return false;
    }
    return true;
}

}  // namespace

std::unique_ptr<FrameTable> FrameTable::of(const ElfFile& file, FrameSection section) {
    const Elf64_Shdr* header = file.section(section == FrameSection::eh_frame ? ".eh_frame" : ".debug_frame");
    if (header == nullptr || !file.is_within(header->sh_size, most_frame_bytes)) return nullptr;
    std::vector<char> entries(header->sh_size);
    if (!file.read(header->sh_offset, std::as_writable_bytes(std::span(entries)))) return nullptr;
    Elf64_Chdr whole{.ch_size = entries.size()};
    if ((header->sh_flags & SHF_COMPRESSED) != 0 && entries.size() >= sizeof whole)
        std::memcpy(&whole, entries.data(), sizeof whole);
    if (!file.is_within(whole.ch_size, most_frame_bytes) ||
        !file.may_hold(entries.size() + whole.ch_size * memory_per_frame_byte)) {
        return nullptr;
    }
    auto table = std::make_unique<FrameTable>(entries, *header, section);
    const Elf_Data* frames = elf_getdata(elf_getscn(table->elf_.get(), frames_index), nullptr);
    if (frames == nullptr || frames->d_buf == nullptr) return nullptr;
    return has_short_entries(*frames) || file.allowance()->refuse() ? std::move(table) : nullptr;
}

FrameTable::FrameTable(std::span<const char> entries, const Elf64_Shdr& header, FrameSection section)
    : section_(section) {
    struct Headers {
        Elf64_Ehdr file;
        std::array<Elf64_Shdr, frames_index + 1> sections;
        std::array<char, 16> names;
    };
    Headers headers{
        .file = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                 .e_type = ET_DYN,
                 .e_machine = architecture::elf_machine,
                 .e_version = EV_CURRENT,
                 .e_shoff = offsetof(Headers, sections),
                 .e_ehsize = sizeof(Elf64_Ehdr),
                 .e_shentsize = sizeof(Elf64_Shdr),
                 .e_shnum = frames_index + 1,
                 .e_shstrndx = 1},
        .names = {"\0.eh_frame"}};
    if (section == FrameSection::debug_frame) headers.names = {"\0.debug_frame"};
    headers.sections[1] = {
        .sh_type = SHT_STRTAB, .sh_offset = offsetof(Headers, names), .sh_size = sizeof headers.names};
    headers.sections[frames_index] = {.sh_name = 1,
                                      .sh_type = SHT_PROGBITS,
                                      .sh_flags = header.sh_flags & SHF_COMPRESSED,
                                      .sh_addr = header.sh_addr,
                                      .sh_offset = sizeof headers,
                                      .sh_size = entries.size()};
    image_.resize(sizeof headers + entries.size());
    std::memcpy(image_.data(), &headers, sizeof headers);
    std::ranges::copy(entries, image_.begin() + sizeof headers);

    elf_version(EV_CURRENT);
    elf_.reset(elf_memory(image_.data(), image_.size()));
    if (section == FrameSection::eh_frame) {
        eh_frame_.reset(dwarf_getcfi_elf(elf_.get()));
    } else {
        dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
    }
}

std::vector<AddressRange> FrameTable::function_ranges() const {
    return read_function_ranges(elf_.get(), elf_getscn(elf_.get(), frames_index),
                                section_ == FrameSection::eh_frame);
}

}  // namespace rpcscope::symbols
