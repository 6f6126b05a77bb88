#include "source/capture/fragments.h"

#include "base/hash.h"

namespace rpcscope::source::capture {
namespace {

constexpr std::size_t most_assemblies = 512;
/// A packet's fragments are sent back to back, and a busy sender soon uses its id again (RFC 4963).
constexpr Duration longest_assembly = std::chrono::seconds(3);

}  // namespace

void Fragments::Assembly::add(const IpPacket& fragment) {
    const auto& [seen, length] = fragment.payload;
    const std::uint32_t offset = fragment.fragment_offset;
    const std::uint32_t end = offset + length;
    std::copy(seen.begin(), seen.end(), bytes.begin() + offset);
    if (seen.size() < length) progress.seen = std::min<std::uint32_t>(progress.seen, offset + seen.size());
    if (!fragment.more_fragments) progress.length = end;
    progress.furthest = std::max(progress.furthest, end);
    progress.times.include(fragment.times);
    for (std::uint32_t block = offset / block_bytes; block * block_bytes < end; ++block) {
        if (!progress.blocks[block]) ++progress.block_count;
        progress.blocks[block] = true;
    }
}

bool Fragments::Assembly::is_whole() const {
    return progress.length == progress.furthest && progress.block_count * block_bytes >= progress.furthest;
}

std::optional<IpPacket> Fragments::add(const IpPacket& fragment) {
    const std::uint32_t length = fragment.payload.length;
    if (length > longest_packet - fragment.fragment_offset ||
        (fragment.more_fragments && length % block_bytes != 0)) {
        timeline_.count(Miss::malformed_packets);
        return std::nullopt;
    }
    const auto entry = assembly_for(fragment);
    Assembly& assembly = *entry->second;
    assembly.add(fragment);
    if (!assembly.is_whole()) return std::nullopt;

    const Progress& progress = assembly.progress;
    IpPacket whole = fragment;
    whole.times = progress.times;
    whole.fragment_offset = 0;
    whole.more_fragments = false;
    whole.payload = {{assembly.bytes.data(), std::min(progress.seen, progress.furthest)}, progress.furthest};
    // The packet may be a tunnel's, and hold a fragment that is added next.
    if (latest_whole_) spare_.push_back(std::move(latest_whole_));
    latest_whole_ = std::move(entry->second);
    assemblies_.erase(entry);
    return whole;
}

Fragments::Table::iterator Fragments::assembly_for(const IpPacket& fragment) {
    const std::uint64_t key = stable_hash(fragment.source, fragment.destination, fragment.id,
                                          fragment.protocol, fragment.vantage.network);
    if (const auto known = assemblies_.find(key); known != assemblies_.end()) return known;
    if (assemblies_.size() >= most_assemblies) {
        const auto age = [](const auto& entry) {
            return std::pair(entry.second->progress.times.first, entry.first);
        };
        abandon(
            std::min_element(assemblies_.begin(), assemblies_.end(),
                             [&](const auto& left, const auto& right) { return age(left) < age(right); }));
        timeline_.count(Miss::table_overflows);
    }
    if (spare_.empty()) spare_.push_back(std::make_unique_for_overwrite<Assembly>());
    spare_.back()->progress = {.times = fragment.times};
    const auto entry = assemblies_.emplace(key, std::move(spare_.back())).first;
    spare_.pop_back();
    return entry;
}

void Fragments::expire() {
    abandon_older_than(timeline_.now() - longest_assembly);
}

void Fragments::abandon_older_than(Time limit) {
    for (auto next = assemblies_.begin(); next != assemblies_.end();) {
        const auto entry = next++;
        if (entry->second->progress.times.first < limit) abandon(entry);
    }
}

void Fragments::abandon(Table::iterator entry) {
    ++abandoned_;
    timeline_.count(Miss::incomplete_messages);
    spare_.push_back(std::move(entry->second));
    assemblies_.erase(entry);
}

}  // namespace rpcscope::source::capture
