#include "report/histogram.h"

#include <algorithm>
#include <bit>

namespace rpcscope::report {
namespace {

constexpr unsigned precision_bits = 6;
constexpr unsigned count_bits = 52;

std::uint64_t index_in(std::uint64_t cell) {
    return cell >> count_bits;
}

std::uint64_t count_in(std::uint64_t cell) {
    return cell & ((std::uint64_t{1} << count_bits) - 1);
}

std::uint64_t index_of(Duration value) {
    const auto nanoseconds = static_cast<std::uint64_t>(value.count());
    const std::uint64_t dropped_bits = std::bit_width(nanoseconds >> (precision_bits + 1));
    return (dropped_bits << precision_bits) + (nanoseconds >> dropped_bits);
}

std::uint64_t dropped_bits_of(std::uint64_t index) {
    return std::max<std::uint64_t>(index >> precision_bits, 1) - 1;
}

Duration lowest_of(std::uint64_t index) {
    const std::uint64_t dropped_bits = dropped_bits_of(index);
    return Duration((index - (dropped_bits << precision_bits)) << dropped_bits);
}

Duration middle_of(std::uint64_t index) {
    return lowest_of(index) + Duration((std::uint64_t{1} << dropped_bits_of(index)) / 2);
}

// std::lower_bound without its branches, which latencies make unpredictable.
std::ptrdiff_t count_below(const std::vector<std::uint64_t>& cells, std::uint64_t limit) {
    if (cells.empty()) return 0;
    const std::uint64_t* base = cells.data();
    for (std::size_t length = cells.size(); length > 1; length -= length / 2)
        base += static_cast<std::size_t>(base[length / 2] < limit) * (length / 2);
    return base - cells.data() + (*base < limit ? 1 : 0);
}

}  // namespace

void Histogram::add(Duration value) {
    value = std::max(value, Duration{});
    add_to_bucket(index_of(value), 1);
    ++count_;
    sum_ += value;
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
}

void Histogram::merge(const Histogram& other) {
    for (const std::uint64_t cell : other.cells_) add_to_bucket(index_in(cell), count_in(cell));
    count_ += other.count_;
    sum_ += other.sum_;
    min_ = std::min(min_, other.min_);
    max_ = std::max(max_, other.max_);
}

void Histogram::add_to_bucket(std::uint64_t index, std::uint64_t count) {
    const std::uint64_t empty_cell = index << count_bits;
    auto cell = cells_.begin() + count_below(cells_, empty_cell);
    if (cell == cells_.end() || index_in(*cell) != index) cell = cells_.insert(cell, empty_cell);
    *cell += count;
}

Duration Histogram::mean() const {
    return count_ == 0 ? Duration{} : sum_ / static_cast<Duration::rep>(count_);
}

Duration Histogram::quantile(unsigned per_mille) const {
    const std::uint64_t rank = (count_ * per_mille + 999) / 1000;
    if (rank >= count_) return max();
    if (rank <= 1) return min();
    std::uint64_t seen = 0;
    for (const std::uint64_t cell : cells_) {
        seen += count_in(cell);
        if (seen >= rank) return std::clamp(middle_of(index_in(cell)), min_, max_);
    }
    return max();
}

std::vector<Histogram::Bucket> Histogram::buckets() const {
    std::vector<Bucket> buckets;
    buckets.reserve(cells_.size());
    for (const std::uint64_t cell : cells_) buckets.push_back({lowest_of(index_in(cell)), count_in(cell)});
    return buckets;
}

}  // namespace rpcscope::report
