#include "correlate/oncrpc/answered_calls.h"

#include "base/hash.h"

namespace rpcscope::correlate {
namespace {

constexpr std::uint32_t counting_bits = 0x0f00000f;
constexpr unsigned number_bits = 12;
constexpr std::uint16_t highest_number = (1U << number_bits) - 1;

std::uint64_t entry_of(const AnsweredCalls::Key& key) {
    return stable_hash(key.sender, key.xid & ~counting_bits);
}

std::uint32_t tag_of(std::uint32_t xid) {
    return xid >> 24U & 0xfU;
}

std::size_t position_of(std::uint32_t xid) {
    return (xid & 0xfU) ^ tag_of(xid);
}

}  // namespace

const Procedure* AnsweredCalls::find(const Key& key) const {
    const Neighbours* entry = entries_.find(entry_of(key));
    const std::uint16_t cell = entry != nullptr ? entry->at(position_of(key.xid)) : 0;
    if (cell == 0 || cell >> number_bits != tag_of(key.xid)) return nullptr;
    return &procedures_[(cell & highest_number) - 1];
}

void AnsweredCalls::add(const Key& key, const Procedure& procedure) {
    // A client can invent procedures at will, and must not end this for all others.
    if (procedures_.size() == highest_number) clear();
    if (++added_ > most_calls) age();
    entries_.touch(entry_of(key)).at(position_of(key.xid)) =
        tag_of(key.xid) << number_bits | number_of(procedure);
}

void AnsweredCalls::age() {
    entries_.age();
    added_ = 0;
}

std::uint16_t AnsweredCalls::number_of(const Procedure& procedure) {
    if (latest_number_ != 0 && procedures_[latest_number_ - 1] == procedure) return latest_number_;
    const auto [entry, is_new] = numbers_.try_emplace(procedure, procedures_.size() + 1);
    if (is_new) procedures_.push_back(procedure);
    return latest_number_ = entry->second;
}

}  // namespace rpcscope::correlate
