#include "symbols/code/image.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cstring>

namespace rpcscope::symbols::code {
namespace {

// A step is about the time that following one decoded instruction takes.
constexpr std::uint64_t steps_to_decode = 8;
constexpr std::uint64_t steps_to_read_page = 16;
constexpr std::size_t most_segments = 16;

}  // namespace

std::unique_ptr<Image> Image::of(const ElfFile& file) {
    // For the decoder and the pages.
    constexpr std::size_t working_bytes = std::size_t{192} << 10;
    auto decoder = file.may_hold(working_bytes) ? Decoder::for_machine(file.header().e_machine) : nullptr;
    if (!decoder) return nullptr;
    return std::unique_ptr<Image>(new Image(file, std::move(decoder), file.header().e_type != ET_EXEC));
}

Image::Image(const ElfFile& file, std::unique_ptr<Decoder> decoder, bool is_relocatable)
    : file_(file), decoder_(std::move(decoder)), is_relocatable_(is_relocatable) {
    for (const GElf_Phdr& segment : file.load_segments()) {
        if ((segment.p_flags & PF_W) == 0 && segments_.size() < most_segments) segments_.push_back(segment);
    }
}

const GElf_Phdr* Image::segment_at(std::uint64_t address) const {
    const auto found = std::ranges::find_if(segments_, [&](const GElf_Phdr& segment) {
        return address >= segment.p_vaddr && address - segment.p_vaddr < segment.p_filesz;
    });
    return found != segments_.end() ? &*found : nullptr;
}

bool Image::spend(std::uint64_t steps) {
    if (is_exhausted()) return false;
    steps_ += steps;
    return file_.is_within(steps_, most_steps);
}

std::span<const std::uint8_t> Image::bytes_at(std::uint64_t address) {
    const GElf_Phdr* segment = segment_at(address);
    if (segment == nullptr) return {};
    const std::uint64_t within_page = (address - segment->p_vaddr) % page_bytes;
    const std::uint64_t start = address - within_page;
    const std::vector<std::uint8_t>* page = pages_.find(start);
    if (page == nullptr) {
        spend(steps_to_read_page);
        const std::uint64_t offset = start - segment->p_vaddr;
        std::vector<std::uint8_t> bytes(
            std::min<std::uint64_t>(page_bytes + longest_read, segment->p_filesz - offset));
        if (!file_.read(segment->p_offset + offset, std::as_writable_bytes(std::span(bytes)))) bytes.clear();
        page = &pages_.insert(start, std::move(bytes));
    }
    return std::span(*page).subspan(std::min<std::uint64_t>(within_page, page->size()));
}

std::optional<Instruction> Image::instruction_at(std::uint64_t address) {
    return spend(steps_to_decode) ? decoder_->decode(bytes_at(address), address) : std::nullopt;
}

std::optional<std::uint64_t> Image::number_at(std::uint64_t address, std::size_t bytes) {
    const auto found = bytes_at(address);
    std::uint64_t number = 0;
    if (bytes == 0 || bytes > sizeof number || found.size() < bytes) return std::nullopt;
    std::memcpy(&number, found.data(), bytes);
    return number;
}

std::string Image::text_at(std::uint64_t address) {
    auto bytes = bytes_at(address);
    bytes = bytes.first(std::min(bytes.size(), longest_read));
    const auto end = std::ranges::find_if_not(
        bytes, [](std::uint8_t byte) { return absl::ascii_isprint(byte) || byte == '\n' || byte == '\t'; });
    return end != bytes.end() && *end == 0 ? std::string(bytes.begin(), end) : std::string();
}

}  // namespace rpcscope::symbols::code
