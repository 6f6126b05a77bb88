#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace rpcscope::symbols {

struct AddressRange {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
};

// These work on any type with a `start` and an `end`.

template <typename Range>
void sort_by_start(std::vector<Range>& ranges) {
    std::sort(ranges.begin(), ranges.end(), [](const Range& a, const Range& b) { return a.start < b.start; });
}

/// The first of the sorted ranges that starts above `address`.
template <typename Range>
auto first_above(const std::vector<Range>& ranges, std::uint64_t address) {
    return std::upper_bound(ranges.begin(), ranges.end(), address,
                            [](std::uint64_t value, const Range& range) { return value < range.start; });
}

/// Among sorted, disjoint ranges: the last that overlaps [start, end), or null.
template <typename Range>
const Range* find_overlap(const std::vector<Range>& ranges, std::uint64_t start, std::uint64_t end) {
    const auto next = first_above(ranges, end - 1);
    return next != ranges.begin() && start < (next - 1)->end ? &*(next - 1) : nullptr;
}

template <typename Range>
const Range* find_range(const std::vector<Range>& ranges, std::uint64_t address) {
    return find_overlap(ranges, address, address + 1);
}

}  // namespace rpcscope::symbols
