#pragma once

#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "base/bounded_cache.h"
#include "events/stack.h"
#include "symbols/address_space.h"
#include "symbols/unwinder.h"

namespace rpcscope::symbols {

/// Turns backtraces into named stacks, with one object for all that pass through the same functions
/// and lock site.
class StackNames {
  public:
    explicit StackNames(Unwinder& unwinder) : unwinder_(unwinder) {}

    StackRef name(AddressSpace& space, const Backtrace& backtrace);

  private:
    struct Named {
        Backtrace backtrace;  ///< Kept so that a collision of hashes cannot give a wrong stack.
        StackRef stack;
    };
    /// Each lock site has a label of its own for its file, which stands for the site here.
    using Functions = std::vector<std::tuple<const Module*, std::uint64_t, const std::string*>>;

    static constexpr std::size_t max_stacks = 7'000;

    StackRef intern(Stack stack, const std::shared_ptr<Allowance>& allowance);

    Unwinder& unwinder_;
    /// By the version of the address space, and the hash of the backtrace.
    BoundedCache<std::pair<std::uint64_t, std::size_t>, Named> by_addresses_{max_stacks};
    BoundedCache<std::pair<Functions, bool>, StackRef> by_functions_{max_stacks};
};

}  // namespace rpcscope::symbols
