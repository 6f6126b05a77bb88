#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace rpcscope::inline base {

/// Equal costs keep their order, so that the same events always give the same report.
template <typename Row, typename Cost>
void sort_costliest_first(std::vector<Row>& rows, Cost cost) {
    std::vector<std::size_t> order(rows.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](std::size_t left, std::size_t right) {
        return std::pair(cost(rows[left]), right) > std::pair(cost(rows[right]), left);
    });
    std::vector<Row> sorted;
    sorted.reserve(rows.size());
    for (const std::size_t index : order) sorted.push_back(std::move(rows[index]));
    rows = std::move(sorted);
}

/// At most `count` rows.
template <typename Row>
std::span<const Row> first(const std::vector<Row>& rows, std::size_t count) {
    return {rows.data(), std::min(count, rows.size())};
}

}  // namespace rpcscope::inline base
