#include "source/live/shared_places.h"

#include <algorithm>
#include <cstring>

namespace rpcscope::source {

bool SharedPlaces::describe(const Key& key, const place_value* place) const {
    const auto [pc, lr, depth, pid] = key;
    return describe_({pc, lr, depth, pid}, place);
}

bool SharedPlaces::add(const stack_record& record, const symbols::Backtrace& top, std::uint64_t site) {
    if (site == 0 || record.stack_length < SHORT_STACK_BYTES || top.met_unknown_code ||
        top.addresses.size() < 2)
        return false;
    known_top known{.site = site};
    for (const std::uint32_t offset : top.offsets) {
        if (offset == symbols::Backtrace::in_register) continue;
        std::uint64_t word = 0;
        if (known.count == MOST_RETURN_ADDRESSES || offset % sizeof word != 0) return false;
        std::memcpy(&word, record.stack + offset, sizeof word);
        known.words[known.count++] = offset / sizeof word;
        known.digest = add_to_digest(known.digest, word);
    }
    const Key key{record.pc, record.lr, record.depth, record.header.pid};
    const auto earlier = places_.find(key);
    place_value place = earlier != places_.end() ? earlier->second : place_value{};
    known_top* unused = std::ranges::find(place.tops, 0, &known_top::site);
    if (unused == std::end(place.tops)) return false;
    *unused = known;
    if (!describe(key, &place)) return false;
    places_[key] = place;
    keys_[site] = key;
    return true;
}

void SharedPlaces::set_idle(std::uint64_t site, bool is_idle) {
    const auto key = keys_.find(site);
    if (key == keys_.end()) return;
    place_value& place = places_[key->second];
    std::ranges::find(place.tops, site, &known_top::site)->is_idle = is_idle ? 1 : 0;
    describe(key->second, &place);
}

std::vector<std::uint64_t> SharedPlaces::forget_process(std::uint32_t pid) {
    std::vector<std::uint64_t> sites;
    for (const auto& [site, key] : keys_) {
        if (std::get<3>(key) != pid) continue;
        sites.push_back(site);
        if (places_.erase(key) != 0) describe(key, nullptr);
    }
    for (const std::uint64_t site : sites) keys_.erase(site);
    return sites;
}

}  // namespace rpcscope::source
