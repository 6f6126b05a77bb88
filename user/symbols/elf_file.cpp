#include "symbols/elf_file.h"

#include <fmt/format.h>
#include <lzma.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "symbols/architecture.h"

namespace rpcscope::symbols {
namespace {

constexpr std::size_t most_bytes_for_file = std::size_t{256} << 20;
/// What any module takes: its caches, its decoder and its paths.
constexpr std::size_t least_bytes_for_file = std::size_t{16} << 10;
constexpr std::size_t most_program_headers = 256;
constexpr std::size_t most_load_segments = 32;
constexpr std::size_t most_sections = 4096;
constexpr std::size_t most_section_name_bytes = std::size_t{256} << 10;
constexpr std::size_t most_note_bytes = std::size_t{64} << 10;
constexpr std::size_t longest_build_id = 64;
constexpr std::uint64_t most_checksummed_bytes = std::uint64_t{2} << 30;
constexpr std::size_t most_compressed_bytes = std::size_t{16} << 20;
constexpr std::size_t most_decompressed_bytes = std::size_t{64} << 20;
/// Enough for the dictionary of `xz -9`.
constexpr std::size_t most_decoder_bytes = std::size_t{65} << 20;
constexpr std::size_t chunk_bytes = std::size_t{256} << 10;

/// Empty if the data is corrupt or expands too far.
std::vector<char> decompress_xz(std::span<const std::uint8_t> data, Allowance& allowance) {
    // Pages that are never written take no memory, and growing would copy those that are.
    std::vector<char> output;
    output.reserve(most_decompressed_bytes);
    lzma_stream stream = LZMA_STREAM_INIT;
    const std::unique_ptr<lzma_stream, decltype(&lzma_end)> cleanup(&stream, lzma_end);
    lzma_ret status = lzma_stream_decoder(&stream, most_decoder_bytes, 0);
    stream.next_in = data.data();
    stream.avail_in = data.size();
    while (status == LZMA_OK && stream.total_out + chunk_bytes <= most_decompressed_bytes) {
        output.resize(stream.total_out + chunk_bytes);
        stream.next_out = reinterpret_cast<std::uint8_t*>(&output[stream.total_out]);
        stream.avail_out = chunk_bytes;
        status = lzma_code(&stream, LZMA_FINISH);
    }
    if (status == LZMA_OK || status == LZMA_MEMLIMIT_ERROR) allowance.refuse();
    output.resize(status == LZMA_STREAM_END ? stream.total_out : 0);
    return output;
}

/// Empty if none of the notes is one.
std::string build_id_in(std::span<const std::uint8_t> notes, std::uint64_t alignment) {
    const std::size_t unit = alignment == 8 ? 8 : 4;
    const auto aligned = [&](std::size_t size) { return (size + unit - 1) / unit * unit; };
    for (Elf64_Nhdr note{}; notes.size() >= sizeof note;) {
        std::memcpy(&note, notes.data(), sizeof note);
        const std::size_t start = aligned(sizeof note + note.n_namesz);
        if (start + note.n_descsz > notes.size()) break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            std::memcmp(&notes[sizeof note], ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0 &&
            note.n_descsz <= longest_build_id) {
            return fmt::format("{:02x}", fmt::join(notes.subspan(start, note.n_descsz), ""));
        }
        notes = notes.subspan(std::min(aligned(start + note.n_descsz), notes.size()));
    }
    return {};
}

}  // namespace

ElfFile::ElfFile(AllowanceRef allowance) : claim_(std::move(allowance), most_bytes_for_file) {}

std::unique_ptr<ElfFile> ElfFile::from_file(OpenFile file, AllowanceRef allowance) {
    std::unique_ptr<ElfFile> result(new ElfFile(std::move(allowance)));
    // Not mapped: truncating the file would then kill the tracer with SIGBUS.
    result->file_ = std::move(file);
    return result->claim_.add_file() && result->read_headers() ? std::move(result) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::from_path(const std::string& path, AllowanceRef allowance) {
    auto file = OpenFile::regular(path);
    return file ? from_file(std::move(*file), std::move(allowance)) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::from_memory(std::vector<char> image, AllowanceRef allowance) {
    std::unique_ptr<ElfFile> result(new ElfFile(std::move(allowance)));
    result->image_ = std::move(image);
    return result->may_hold(result->image_.size()) && result->read_headers() ? std::move(result) : nullptr;
}

/// False past a limit. A table that the file lacks is left empty.
template <typename Entry>
bool ElfFile::read_table(std::uint64_t offset, std::uint64_t count, std::uint64_t limit,
                         std::vector<Entry>& into) {
    if (!is_within(count, limit) || !may_hold(count * sizeof(Entry))) return false;
    into.resize(count);
    if (!read(offset, std::as_writable_bytes(std::span(into)))) into.clear();
    return true;
}

bool ElfFile::read_headers() {
    if (!read(0, std::as_writable_bytes(std::span(&header_, 1))) ||
        std::memcmp(header_.e_ident, ELFMAG, SELFMAG) != 0 || header_.e_ident[EI_CLASS] != ELFCLASS64 ||
        header_.e_ident[EI_DATA] != ELFDATA2LSB) {
        return false;
    }
    if (!may_hold(least_bytes_for_file) ||
        !read_table(header_.e_phoff, header_.e_phnum, most_program_headers, segments_) ||
        !is_within(load_segments().size(), most_load_segments)) {
        return false;
    }
    // A count that does not fit its field is written as 0. Without sections, the segments still give offsets.
    const std::uint64_t sections =
        header_.e_shnum == 0 && header_.e_shoff != 0 ? SHN_LORESERVE : header_.e_shnum;
    read_table(header_.e_shoff, sections, most_sections, sections_);
    if (const Elf64_Shdr* names = section(header_.e_shstrndx))
        read_table(names->sh_offset, names->sh_size, most_section_name_bytes, section_names_);
    section_names_.push_back('\0');
    build_id_ = find_build_id();
    return true;
}

std::string ElfFile::find_build_id() {
    std::size_t room = most_note_bytes;
    std::string id;
    bool has_skipped = false;
    const auto search = [&](std::uint64_t offset, std::uint64_t size, std::uint64_t alignment) {
        has_skipped = has_skipped || size > room;
        if (!id.empty() || size > room) return;
        room -= size;
        std::vector<std::uint8_t> notes(size);
        if (read(offset, std::as_writable_bytes(std::span(notes)))) id = build_id_in(notes, alignment);
    };
    for (const Elf64_Shdr& notes : sections_) {
        if (notes.sh_type == SHT_NOTE) search(notes.sh_offset, notes.sh_size, notes.sh_addralign);
    }
    // A debug file keeps the segments of the original, with offsets that mean nothing in it.
    if (sections_.empty()) {
        for (const Elf64_Phdr& notes : segments(PT_NOTE))
            search(notes.p_offset, notes.p_filesz, notes.p_align);
    }
    if (id.empty() && has_skipped) allowance()->refuse();
    return id;
}

bool ElfFile::is_native() const {
    return header_.e_machine == architecture::elf_machine;
}

std::vector<GElf_Phdr> ElfFile::segments(std::uint32_t type) const {
    std::vector<GElf_Phdr> found;
    for (const Elf64_Phdr& segment : segments_) {
        if (segment.p_type == type) found.push_back(segment);
    }
    return found;
}

const Elf64_Shdr* ElfFile::section(std::string_view name) const {
    const auto found = std::ranges::find_if(sections_, [&](const Elf64_Shdr& each) {
        if (each.sh_type == SHT_NOBITS || each.sh_name >= section_names_.size()) return false;
        const char* text = &section_names_[each.sh_name];
        return std::string_view(text, strnlen(text, name.size() + 1)) == name;
    });
    return found != sections_.end() ? &*found : nullptr;
}

const Elf64_Shdr* ElfFile::section(std::size_t index) const {
    return index < sections_.size() ? &sections_[index] : nullptr;
}

bool ElfFile::read(std::uint64_t offset, std::span<std::byte> into) const {
    if (into.empty()) return true;
    if (file_) {
        return pread(file_->descriptor(), into.data(), into.size(), static_cast<off_t>(offset)) ==
               static_cast<ssize_t>(into.size());
    }
    if (offset >= image_.size() || into.size() > image_.size() - offset) return false;
    std::memcpy(into.data(), &image_[offset], into.size());
    return true;
}

std::optional<std::uint32_t> ElfFile::checksum() const {
    if (!file_ || !is_within(file_->status().st_size, most_checksummed_bytes)) return std::nullopt;
    std::vector<std::uint8_t> chunk(chunk_bytes);
    std::uint32_t crc = 0;
    for (off_t offset = 0; offset < file_->status().st_size;) {
        const ssize_t size = pread(file_->descriptor(), chunk.data(), chunk.size(), offset);
        if (size <= 0) return std::nullopt;
        crc = lzma_crc32(chunk.data(), static_cast<std::size_t>(size), crc);
        offset += size;
    }
    return crc;
}

std::unique_ptr<ElfFile> ElfFile::mini_debug_info() const {
    const Elf64_Shdr* packed = section(".gnu_debugdata");
    if (packed == nullptr || !is_within(packed->sh_size, most_compressed_bytes)) return nullptr;
    std::vector<std::uint8_t> data(packed->sh_size);
    if (!read(packed->sh_offset, std::as_writable_bytes(std::span(data)))) return nullptr;
    std::vector<char> image = decompress_xz(data, *allowance());
    image.shrink_to_fit();
    return from_memory(std::move(image), allowance());
}

}  // namespace rpcscope::symbols
