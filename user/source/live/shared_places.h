#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <tuple>

#include "bpf/records.h"
#include "symbols/symbolizer.h"

namespace rpcscope::source {

/// The tops of stacks that the probes have been told of, so that they send a number in place of each.
class SharedPlaces {
  public:
    /// As Probes::describe_place.
    using Describe = std::function<bool(const place_key&, const place_value*)>;

    explicit SharedPlaces(Describe describe) : describe_(std::move(describe)) {}

    /// `top` is the record's first SHORT_STACK_BYTES, unwound. False if the probes cannot tell it from
    /// others, or have no room for it.
    bool add(const stack_record& record, const symbols::Backtrace& top, std::uint64_t site);
    void set_idle(std::uint64_t site, bool is_idle);
    /// Returns its sites.
    std::vector<std::uint64_t> forget_process(std::uint32_t pid);

  private:
    using Key = std::tuple<__u64, __u64, __u64, __u64>;

    bool describe(const Key& key, const place_value* place) const;

    Describe describe_;
    absl::flat_hash_map<Key, place_value> places_;
    absl::flat_hash_map<std::uint64_t, Key> keys_;  ///< By site.
};

}  // namespace rpcscope::source
