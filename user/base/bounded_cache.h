#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <utility>

namespace rpcscope::inline base {

/// A map that remembers at least its newest `capacity` entries, and at most twice as many. It keeps two
/// generations and drops the older one whole, so that a hit needs no bookkeeping.
template <typename Key, typename Value>
class BoundedCache {
  public:
    explicit BoundedCache(std::size_t capacity) : capacity_(capacity) {}

    /// The pointer lasts until the next insertion.
    const Value* find(const Key& key) const {
        if (const auto young = young_.find(key); young != young_.end()) return &young->second;
        if (old_.empty()) return nullptr;
        const auto old = old_.find(key);
        return old == old_.end() ? nullptr : &old->second;
    }
    Value* find(const Key& key) { return const_cast<Value*>(std::as_const(*this).find(key)); }

    Value& insert(Key key, Value value) {
        if (young_.size() >= capacity_) age();
        return young_.insert_or_assign(std::move(key), std::move(value)).first->second;
    }

    /// The entry, made new or counted as new.
    Value& touch(const Key& key) {
        if (const auto young = young_.find(key); young != young_.end()) return young->second;
        auto old = old_.extract(key);
        if (young_.size() >= capacity_) age();
        return young_.try_emplace(key, old ? std::move(old.mapped()) : Value{}).first->second;
    }

    void erase(const Key& key) {
        young_.erase(key);
        if (!old_.empty()) old_.erase(key);
    }

    template <typename Visitor>
    void for_each(Visitor visit) {
        for (auto* generation : {&young_, &old_}) {
            for (auto& entry : *generation) visit(entry.second);
        }
    }

    void clear() {
        young_.clear();
        old_.clear();
    }

    /// Forgets what was there before the previous call.
    void age() {
        old_.swap(young_);
        young_.clear();
    }

  private:
    std::size_t capacity_;
    absl::flat_hash_map<Key, Value> young_;
    absl::flat_hash_map<Key, Value> old_;
};

}  // namespace rpcscope::inline base
