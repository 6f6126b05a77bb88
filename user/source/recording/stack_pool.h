#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/bounded_cache.h"
#include "events/tasks.h"
#include "symbols/offline_symbols.h"

namespace rpcscope::source {

/// Gives equal stacks one object, also across recordings, and adds the names that debug files have.
class StackPool {
  public:
    /// Without a directory, names stay as they were recorded, whatever this machine has installed.
    explicit StackPool(const std::vector<std::string>& debug_directories = {});

    StackRef intern(Stack stack);
    /// Names a global lock that was recorded as "server+0x4a040", if the waiter's stack has that file.
    void name_lock(ThreadBlocked& blocked) {
        if (symbols_ && blocked.lock_name && blocked.stack) blocked.lock_name = lock_name_of(blocked);
    }

  private:
    static constexpr std::size_t max_stacks = 32768;
    static constexpr std::size_t max_stack_bytes = std::size_t{64} << 20;
    static constexpr std::size_t max_lock_names = 4096;

    Stack with_names(Stack stack);
    Label lock_name_of(const ThreadBlocked& blocked);

    std::optional<symbols::OfflineSymbols> symbols_;
    BoundedCache<std::size_t, StackRef> stacks_{max_stacks};  ///< By a hash of their contents.
    std::size_t young_stack_bytes_ = 0;
    BoundedCache<std::pair<Label, StackRef>, Label> lock_names_{max_lock_names};
};

}  // namespace rpcscope::source
