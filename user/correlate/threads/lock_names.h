#pragma once

#include <string>
#include <string_view>

#include "correlate/wait.h"
#include "events/stack.h"

namespace rpcscope::correlate {

/// The names that one place in the code gives to the locks that are awaited there. `diff` and the metrics
/// compare locks by name, so a name has no line, caller or heap address. The first of these that is known:
///
///     stats_lock            a global's symbol
///     ~content_lock         the end of the expression, whether it is entry->content_lock or
///     dir->content_lock server+0x4a040        a global's offset mdc_lookup            the function that
///     takes it, with ~ if that name is inferred ~vnode.c              that function's file server+0x12f0
///     that function's offset
class LockNames {
  public:
    LockNames() = default;
    explicit LockNames(const StackRef& stack);

    /// `global` is the name that the source gave it, which is null for a lock on the heap.
    void name(Lock& lock, const Label& global) const;

    [[nodiscard]] bool is_of_same_function(const LockNames& other) const {
        return plain_ && other.plain_ && *plain_ == *other.plain_;
    }

  private:
    Label by_expression_;
    Label by_place_;  ///< Only if it is inferred.
    Label plain_;     ///< The symbol or offset of the program's innermost function.
    Label library_;
};

/// The source file that asks for the lock which this stack waits for. Null if it is not known.
Label locking_file(const Stack& stack);

/// True for "server+0x4a040" but not for "pool+0x28". `library` is the file whose code takes the lock.
bool is_offset_name(std::string_view name, std::string_view library);

}  // namespace rpcscope::correlate
