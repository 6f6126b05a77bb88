#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <string>
#include <vector>

#include "report/records.h"

namespace rpcscope {

ProcedureName describe(const Procedure& procedure);
LockRecord describe(const Lock& lock);
ThreadRecord describe(const ThreadRef& thread);
/// A file handle's hash in hexadecimal, or a volume id.
std::string object_name(Protocol protocol, std::uint32_t object);

/// Turns the correlator's results into records, and notes which modules of their stacks lack symbols.
class Describer {
  public:
    static constexpr std::size_t max_waits_per_call = 4;

    /// A call's record leaves out waits shorter than `min_wait`.
    explicit Describer(Duration min_wait) : min_wait_(min_wait) {}

    /// Overwrites `record`. Passing the same one for each call of a stream reuses its memory.
    void describe_call(const Call& call, CallRecord& record);
    BlockedThreadRecord describe_blocked(const BlockedThread& blocked);
    WaitRecord describe_wait(const Wait& wait);
    CallLink describe_link(const CallRef& call);
    StackNames describe_stack(const StackRef& stack);

    [[nodiscard]] std::vector<Module> modules_without_symbols() const;

  private:
    std::shared_ptr<const HolderRecord> describe_holder(const Holder& holder);
    OpenRecord describe_open(const OpenState& state);
    void describe_longest_waits(const std::vector<Wait>& waits, std::vector<WaitRecord>& records);
    const std::string& text_of(const Endpoint& endpoint);

    Duration min_wait_;
    absl::flat_hash_map<Endpoint, std::string> endpoint_texts_;
    std::map<std::string, ModuleRef> stripped_modules_;
};

}  // namespace rpcscope
