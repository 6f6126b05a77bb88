#include "symbols/frame_index.h"

#include <dwarf.h>

#include <array>
#include <cstring>
#include <vector>

// The layouts are those of the Linux Standard Base, "Exception Frames".

namespace rpcscope::symbols {
namespace {

struct IndexHeader {
    std::array<std::uint8_t, 4> version_and_encodings;
    std::int32_t frames;
    std::uint32_t rows;
};

constexpr std::array<std::uint8_t, 4> usual_encodings = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                                         DW_EH_PE_datarel | DW_EH_PE_sdata4};

/// Both are relative to the start of .eh_frame_hdr.
struct IndexRow {
    std::int32_t function;
    std::int32_t entry;
};

/// How a CIE or an FDE begins.
struct EntryHeader {
    std::uint32_t length;        ///< Of what follows this field.
    std::uint32_t cie_distance;  ///< Back from this field; 0 in a CIE.
};

/// Empty if it cannot be read.
std::vector<char> read_frame_entry(const ElfFile& file, const SectionReader& frames, std::uint64_t offset) {
    const auto length = frames.value_at<std::uint32_t>(offset);
    if (!length || *length < sizeof(EntryHeader::cie_distance) ||
        !file.is_within(*length, FrameTable::longest_entry))
        return {};
    std::vector<char> entry(sizeof *length + *length);
    if (!frames.read(offset, std::as_writable_bytes(std::span(entry)))) entry.clear();
    return entry;
}

SectionReader reader_of(const ElfFile& file, const GElf_Phdr& segment) {
    const Elf64_Shdr whole{
        .sh_addr = segment.p_vaddr, .sh_offset = segment.p_offset, .sh_size = segment.p_filesz};
    return {file, &whole};
}

// A file can do without sections: the table has a segment of its own, and is loaded with the entries.
SectionReader table_of(const ElfFile& file) {
    const Elf64_Shdr* section = file.section(".eh_frame_hdr");
    const std::vector<GElf_Phdr> segments = file.segments(PT_GNU_EH_FRAME);
    return section != nullptr || segments.empty() ? SectionReader(file, section)
                                                  : reader_of(file, segments[0]);
}

SectionReader entries_of(const ElfFile& file, std::uint64_t table_address) {
    if (const Elf64_Shdr* section = file.section(".eh_frame")) return {file, section};
    for (const GElf_Phdr& segment : file.load_segments()) {
        if (table_address - segment.p_vaddr < segment.p_filesz) return reader_of(file, segment);
    }
    return {file, nullptr};
}

}  // namespace

FrameIndex::FrameIndex(const ElfFile& file)
    : file_(file), table_(table_of(file)), frames_(entries_of(file, table_.header().sh_addr)) {}

std::optional<FrameIndex> FrameIndex::of(const ElfFile& file) {
    FrameIndex index(file);
    const auto header = index.table_.value_at<IndexHeader>(0);
    if (!header || header->version_and_encodings != usual_encodings || header->rows == 0) return std::nullopt;
    index.rows_ = header->rows;
    return index;
}

std::optional<std::uint64_t> FrameIndex::find_entry(std::uint64_t address) const {
    const std::uint64_t base = table_.header().sh_addr;
    std::optional<std::uint64_t> entry;
    for (std::uint64_t low = 0, high = rows_; low < high;) {
        const std::uint64_t middle = (low + high) / 2;
        const auto row = table_.value_at<IndexRow>(sizeof(IndexHeader) + middle * sizeof(IndexRow));
        if (!row) return std::nullopt;
        if (base + row->function <= address) {
            entry = base + row->entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return entry;
}

std::unique_ptr<FrameTable> FrameIndex::excerpt_for(std::uint64_t address) const {
    const auto fde_address = find_entry(address);
    if (!fde_address) return nullptr;
    const std::uint64_t fde_offset = *fde_address - frames_.header().sh_addr;
    std::vector<char> fde = read_frame_entry(file_, frames_, fde_offset);
    if (fde.empty()) return nullptr;
    EntryHeader header{};
    std::memcpy(&header, fde.data(), sizeof header);
    std::vector<char> entries =
        read_frame_entry(file_, frames_, fde_offset + sizeof header.length - header.cie_distance);
    if (entries.empty()) return nullptr;

    // The CIE moves up to the FDE, which keeps its address because it names its function relative to itself.
    const std::size_t cie_size = entries.size();
    header.cie_distance = cie_size + sizeof header.length;
    std::memcpy(fde.data(), &header, sizeof header);
    for (const char byte : fde) entries.push_back(byte);  // GCC 14 takes insert() for an overflow.
    return std::make_unique<FrameTable>(entries, Elf64_Shdr{.sh_addr = *fde_address - cie_size},
                                        FrameSection::eh_frame);
}

}  // namespace rpcscope::symbols
