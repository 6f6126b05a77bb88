#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fmt/format.h>
#include <lzma.h>
#include <unistd.h>

#include <cstring>

#include "symbols/architecture.h"

namespace rpcscope::symbols {
namespace {

constexpr std::size_t max_decompressed_bytes = std::size_t{128} << 20;
constexpr std::size_t chunk_bytes = std::size_t{256} << 10;

/// Empty if the data is corrupt or expands too far.
std::vector<char> decompress_xz(const Elf_Data& data) {
    lzma_stream stream = LZMA_STREAM_INIT;
    const std::unique_ptr<lzma_stream, decltype(&lzma_end)> cleanup(&stream, lzma_end);
    lzma_ret status = lzma_stream_decoder(&stream, max_decompressed_bytes, 0);
    stream.next_in = static_cast<const std::uint8_t*>(data.d_buf);
    stream.avail_in = data.d_size;

    std::vector<char> output;
    while (status == LZMA_OK && stream.total_out < max_decompressed_bytes) {
        output.resize(stream.total_out + chunk_bytes);
        stream.next_out = reinterpret_cast<std::uint8_t*>(&output[stream.total_out]);
        stream.avail_out = chunk_bytes;
        status = lzma_code(&stream, LZMA_FINISH);
    }
    output.resize(status == LZMA_STREAM_END ? stream.total_out : 0);
    return output;
}

}  // namespace

ElfFile::ElfFile() {
    elf_version(EV_CURRENT);
}

std::unique_ptr<ElfFile> ElfFile::from_file(OpenFile file) {
    std::unique_ptr<ElfFile> result(new ElfFile);
    // Not mapped: truncating the file would then kill the tracer with SIGBUS.
    result->elf_.reset(elf_begin(file.descriptor(), ELF_C_READ, nullptr));
    result->file_ = std::move(file);
    return elf_kind(result->handle()) == ELF_K_ELF ? std::move(result) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::from_path(const std::string& path) {
    auto file = OpenFile::regular(path);
    return file ? from_file(std::move(*file)) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::from_memory(std::vector<char> image) {
    std::unique_ptr<ElfFile> result(new ElfFile);
    result->image_ = std::move(image);
    result->elf_.reset(elf_memory(result->image_.data(), result->image_.size()));
    return elf_kind(result->handle()) == ELF_K_ELF ? std::move(result) : nullptr;
}

bool ElfFile::is_native() const {
    const Elf64_Ehdr* header = elf64_getehdr(handle());
    return header != nullptr && header->e_machine == architecture::elf_machine;
}

std::string ElfFile::build_id() const {
    const void* bytes = nullptr;
    const ssize_t size = dwelf_elf_gnu_build_id(handle(), &bytes);
    if (size <= 0) return {};
    const std::span id(static_cast<const std::uint8_t*>(bytes), static_cast<std::size_t>(size));
    return fmt::format("{:02x}", fmt::join(id, ""));
}

std::vector<GElf_Phdr> ElfFile::load_segments() const {
    std::vector<GElf_Phdr> segments;
    GElf_Phdr header;
    for (int index = 0; gelf_getphdr(handle(), index, &header) != nullptr; ++index) {
        if (header.p_type == PT_LOAD) segments.push_back(header);
    }
    return segments;
}

Elf_Scn* ElfFile::section(std::string_view name) const {
    std::size_t names = 0;
    if (elf_getshdrstrndx(handle(), &names) != 0) return nullptr;
    for (Elf_Scn* each = elf_nextscn(handle(), nullptr); each != nullptr;
         each = elf_nextscn(handle(), each)) {
        GElf_Shdr header;
        if (gelf_getshdr(each, &header) == nullptr || header.sh_type == SHT_NOBITS) continue;
        const char* found = elf_strptr(handle(), names, header.sh_name);
        if (found != nullptr && found == name) return each;
    }
    return nullptr;
}

bool ElfFile::read(std::uint64_t offset, std::span<std::byte> into) const {
    if (file_) {
        return pread(file_->descriptor(), into.data(), into.size(), static_cast<off_t>(offset)) ==
               static_cast<ssize_t>(into.size());
    }
    if (offset >= image_.size() || into.size() > image_.size() - offset) return false;
    std::memcpy(into.data(), &image_[offset], into.size());
    return true;
}

std::optional<std::uint32_t> ElfFile::checksum() const {
    if (!file_) return std::nullopt;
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
    const Elf_Data* data = elf_getdata(section(".gnu_debugdata"), nullptr);
    return data != nullptr ? from_memory(decompress_xz(*data)) : nullptr;
}

}  // namespace rpcscope::symbols
