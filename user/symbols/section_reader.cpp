#include "symbols/section_reader.h"

#include <algorithm>
#include <array>

namespace rpcscope::symbols {

SectionReader::SectionReader(const ElfFile& file, const Elf64_Shdr* section) : file_(file) {
    if (section != nullptr && (section->sh_flags & SHF_COMPRESSED) == 0) header_ = *section;
}

bool SectionReader::read(std::uint64_t offset, std::span<std::byte> into) const {
    return offset <= header_.sh_size && into.size() <= header_.sh_size - offset &&
           file_.read(header_.sh_offset + offset, into);
}

std::string SectionReader::string_at(std::uint64_t offset) const {
    constexpr std::size_t longest_string = 2048;
    std::string text;
    std::array<char, 256> buffer{};
    for (; offset < header_.sh_size && text.size() < longest_string; offset += buffer.size()) {
        const std::span part(buffer.data(), std::min<std::uint64_t>(buffer.size(), header_.sh_size - offset));
        if (!read(offset, std::as_writable_bytes(part))) break;
        const auto end = std::find(part.begin(), part.end(), '\0');
        text.append(part.begin(), end);
        if (end != part.end()) return text;
    }
    return text.size() < longest_string ? std::string() : text;
}

}  // namespace rpcscope::symbols
