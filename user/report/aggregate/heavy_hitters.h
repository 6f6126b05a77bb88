#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "base/time.h"

namespace rpcscope::report {

/// A bounded table that keeps the costliest rows, however late they appear. When it is full, the cheaper
/// half is folded into `other()`. As in the Space-Saving algorithm, a new row is ranked as if it had already
/// cost as much as the costliest one evicted, so that steady small costs can displace old rows.
///
/// A Row has `Duration cost() const` and `void absorb(const Row&)`. Which rows go depends only on the order
/// of the look-ups, never on the hash function's seed.
template <typename Key, typename Row, std::size_t capacity>
class HeavyHitters {
  public:
    struct Entry {
        Key key;
        Row row;
        Duration inherited_cost{};

        [[nodiscard]] Duration rank() const { return inherited_cost + row.cost(); }
    };

    /// The reference lasts until the next look-up.
    Row& operator[](const Key& key) {
        if (const auto found = positions_.find(key); found != positions_.end()) {
            return entries_[found->second].row;
        }
        if (entries_.size() == capacity) evict_cheaper_half();
        positions_.emplace(key, entries_.size());
        entries_.push_back({key, Row{}, inherited_cost_});
        return entries_.back().row;
    }

    /// `combine` adds one row to another with the same key.
    template <typename Combine>
    void merge(const HeavyHitters& more, Combine combine) {
        for (const Entry& entry : more.entries_) std::invoke(combine, (*this)[entry.key], entry.row);
        other_.absorb(more.other_);
        evictions_ += more.evictions_;
    }

    [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
    [[nodiscard]] const Row& other() const { return other_; }
    [[nodiscard]] std::uint64_t evictions() const { return evictions_; }

  private:
    void evict_cheaper_half() {
        const auto cut = entries_.begin() + capacity / 2;
        std::nth_element(entries_.begin(), cut, entries_.end(),
                         [](const Entry& left, const Entry& right) { return left.rank() > right.rank(); });
        inherited_cost_ = cut->rank();
        for (auto entry = cut; entry != entries_.end(); ++entry) {
            other_.absorb(entry->row);
            positions_.erase(entry->key);
            ++evictions_;
        }
        entries_.erase(cut, entries_.end());
        for (std::size_t index = 0; index < entries_.size(); ++index) positions_[entries_[index].key] = index;
    }

    std::vector<Entry> entries_;
    absl::flat_hash_map<Key, std::size_t> positions_;
    Row other_{};
    Duration inherited_cost_{};
    std::uint64_t evictions_ = 0;
};

}  // namespace rpcscope::report
