#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <vector>

#include "base/bounded_cache.h"
#include "events/procedure.h"

namespace rpcscope::correlate {

/// The procedures of the latest calls that were answered, by sender and XID.
///
/// Every call is looked up and added here, so neighbouring XIDs of a sender share an entry, which is then
/// still in the processor's cache. Most clients count in the XID's last byte, and Linux's in its first.
class AnsweredCalls {
  public:
    struct Key {
        std::uint64_t sender = 0;
        std::uint32_t xid = 0;
    };

    /// Null if it is not remembered. The pointer lasts until the next addition.
    [[nodiscard]] const Procedure* find(const Key& key) const;
    void add(const Key& key, const Procedure& procedure);
    /// Forgets those that came before the previous time.
    void age();
    void clear() { *this = AnsweredCalls(); }

  private:
    static constexpr std::size_t most_calls = 112 * 1024;

    /// For each XID: 0, or a tag for its first byte and then one more than its procedure's index.
    using Neighbours = std::array<std::uint16_t, 16>;

    std::uint16_t number_of(const Procedure& procedure);

    BoundedCache<std::uint64_t, Neighbours> entries_{most_calls};
    std::size_t added_ = 0;  ///< Since it last aged.
    std::vector<Procedure> procedures_;
    absl::flat_hash_map<Procedure, std::uint16_t> numbers_;
    std::uint16_t latest_number_ = 0;
};

}  // namespace rpcscope::correlate
