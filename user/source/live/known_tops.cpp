#include "source/live/known_tops.h"

#include <algorithm>
#include <cstring>

#include "base/hash.h"

namespace rpcscope::source {
namespace {

std::uint64_t key_of(const stack_record& record) {
    return stable_hash(record.pc, record.lr, record.depth, record.header.pid);
}

std::uint64_t word_at(const stack_record& record, std::uint32_t offset) {
    std::uint64_t word = 0;
    std::memcpy(&word, record.stack + offset, sizeof word);
    return word;
}

}  // namespace

std::optional<std::uint64_t> KnownTops::find(const stack_record& record) {
    const std::vector<Top>* tops =
        record.stack_length >= SHORT_STACK_BYTES ? tops_.find(key_of(record)) : nullptr;
    if (tops == nullptr) return std::nullopt;
    const auto is_there = [&](const ReturnAddress& known) {
        return word_at(record, known.offset) == known.word;
    };
    const auto top = std::ranges::find_if(
        *tops, [&](const Top& known) { return std::ranges::all_of(known.return_addresses, is_there); });
    return top == tops->end() ? std::nullopt : std::optional(top->key);
}

void KnownTops::remember(const stack_record& record, const symbols::Backtrace& top, std::uint64_t key) {
    constexpr std::size_t most_alike = 16;
    // A copy with a page missing, or an unwinding that stopped for want of a mapping, must not stand for
    // others.
    if (record.stack_length < SHORT_STACK_BYTES || top.met_unknown_code || top.addresses.size() < 2) return;
    std::vector<Top>& tops = tops_.touch(key_of(record));
    if (tops.size() >= most_alike) return;
    Top& known = tops.emplace_back(Top{.key = key});
    for (const std::uint32_t offset : top.offsets) {
        if (offset != symbols::Backtrace::in_register)
            known.return_addresses.push_back({offset, word_at(record, offset)});
    }
}

}  // namespace rpcscope::source
