#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace rpcscope {

/// A cache that empties itself when full, so that a hit needs no bookkeeping.
template <typename Key, typename Value>
class BoundedCache {
  public:
    explicit BoundedCache(std::size_t capacity) : capacity_(capacity) {}

    /// The result, like that of insert(), is valid until the next insert().
    [[nodiscard]] const Value* find(const Key& key) const {
        const auto found = entries_.find(key);
        return found == entries_.end() ? nullptr : &found->second;
    }

    const Value& insert(Key key, Value value) {
        if (entries_.size() >= capacity_) {
            entries_.clear();
            ++resets_;
        }
        return entries_.insert_or_assign(std::move(key), std::move(value)).first->second;
    }

    [[nodiscard]] std::uint64_t resets() const { return resets_; }

  private:
    absl::flat_hash_map<Key, Value> entries_;
    std::size_t capacity_;
    std::uint64_t resets_ = 0;
};

}  // namespace rpcscope
