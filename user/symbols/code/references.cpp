#include "symbols/code/references.h"

#include <algorithm>
#include <vector>

namespace rpcscope::symbols::code {
namespace {

constexpr std::uint64_t most_code_bytes = std::uint64_t{16} << 20;
constexpr std::size_t most_constants = 100'000;
constexpr std::uint64_t scan_bytes = std::uint64_t{256} << 10;
constexpr std::uint64_t scan_overlap = 256;
constexpr std::uint64_t scanned_bytes_per_step = 32;

}  // namespace

std::optional<References> References::of(const ElfFile& file, Image& image) {
    References references;
    const Decoder::ReferenceVisitor note = [&](std::uint64_t from, std::uint64_t to) {
        if (image.segment_at(to) == nullptr) return;
        AddressRange& uses = references.uses_.try_emplace(to, AddressRange{from, from}).first->second;
        uses = {std::min(uses.start, from), std::max(uses.end, from + 1)};
    };
    std::uint64_t room = most_code_bytes;
    std::vector<std::uint8_t> bytes;
    for (const GElf_Phdr& segment : image.segments()) {
        if ((segment.p_flags & PF_X) == 0) continue;
        if (!file.is_within(segment.p_filesz, room) ||
            !image.spend(segment.p_filesz / scanned_bytes_per_step))
            return std::nullopt;
        room -= segment.p_filesz;
        for (std::uint64_t offset = 0; offset < segment.p_filesz; offset += scan_bytes) {
            bytes.resize(std::min(scan_bytes + scan_overlap, segment.p_filesz - offset));
            if (!file.read(segment.p_offset + offset, std::as_writable_bytes(std::span(bytes))))
                return std::nullopt;
            image.decoder().find_references(bytes, segment.p_vaddr + offset, image.is_relocatable(), note);
            if (!file.is_within(references.uses_.size(), most_constants)) return std::nullopt;
        }
    }
    if (!file.may_hold(references.uses_.capacity() * sizeof *references.uses_.begin())) return std::nullopt;
    return references;
}

bool References::is_used_outside(std::uint64_t constant, const AddressRange& function) const {
    const auto found = uses_.find(constant);
    return found != uses_.end() && (found->second.start < function.start || found->second.end > function.end);
}

}  // namespace rpcscope::symbols::code
