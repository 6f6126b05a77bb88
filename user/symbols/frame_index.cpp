#include "symbols/frame_index.h"

#include <dwarf.h>

#include <array>
#include <cstddef>
#include <cstring>
#include <vector>

#include "symbols/architecture.h"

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

constexpr std::size_t longest_entry = std::size_t{1} << 20;

/// Empty if it cannot be read.
std::vector<char> read_frame_entry(const SectionReader& frames, std::uint64_t offset) {
    const auto length = frames.value_at<std::uint32_t>(offset);
    if (!length || *length < sizeof(EntryHeader::cie_distance) || *length > longest_entry) return {};
    std::vector<char> entry(sizeof *length + *length);
    if (!frames.read(offset, std::as_writable_bytes(std::span(entry)))) entry.clear();
    return entry;
}

/// The least that libdw accepts, with `frames` as its .eh_frame, loaded at `address`.
std::unique_ptr<ElfFile> file_with_frames(const std::vector<char>& frames, std::uint64_t address) {
    struct Headers {
        Elf64_Ehdr file;
        std::array<Elf64_Shdr, 3> sections;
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
                 .e_shnum = 3,
                 .e_shstrndx = 1},
        .names = {"\0.eh_frame"}};
    headers.sections[1] = {
        .sh_type = SHT_STRTAB, .sh_offset = offsetof(Headers, names), .sh_size = sizeof headers.names};
    headers.sections[2] = {.sh_name = 1,
                           .sh_type = SHT_PROGBITS,
                           .sh_addr = address,
                           .sh_offset = sizeof headers,
                           .sh_size = frames.size()};
    std::vector<char> image(sizeof headers + frames.size());
    std::memcpy(image.data(), &headers, sizeof headers);
    std::memcpy(&image[sizeof headers], frames.data(), frames.size());
    return ElfFile::from_memory(std::move(image));
}

}  // namespace

FrameIndex::FrameIndex(const ElfFile& file)
    : table_(file, file.section(".eh_frame_hdr")), frames_(file, file.section(".eh_frame")) {}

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

std::unique_ptr<ElfFile> FrameIndex::excerpt_for(std::uint64_t address) const {
    const auto fde_address = find_entry(address);
    if (!fde_address) return nullptr;
    const std::uint64_t fde_offset = *fde_address - frames_.header().sh_addr;
    std::vector<char> fde = read_frame_entry(frames_, fde_offset);
    if (fde.empty()) return nullptr;
    EntryHeader header{};
    std::memcpy(&header, fde.data(), sizeof header);
    std::vector<char> entries =
        read_frame_entry(frames_, fde_offset + sizeof header.length - header.cie_distance);
    if (entries.empty()) return nullptr;

    // The CIE moves up to the FDE, which keeps its address because it names its function relative to itself.
    const std::size_t cie_size = entries.size();
    header.cie_distance = cie_size + sizeof header.length;
    std::memcpy(fde.data(), &header, sizeof header);
    for (const char byte : fde) entries.push_back(byte);  // GCC 14 takes insert() for an overflow.
    return file_with_frames(entries, *fde_address - cie_size);
}

}  // namespace rpcscope::symbols
