#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/bounded_cache.h"
#include "report/records.h"

namespace rpcscope::report {

inline std::optional<std::string> text_if_any(const Label& label) {
    return label ? std::optional(*label) : std::nullopt;
}

ProcedureName describe(const Procedure& procedure);
LockRecord describe(const correlate::Lock& lock);
ThreadRecord describe(const correlate::ThreadRef& thread);
/// A file handle's hash in hexadecimal, or a volume id.
std::string object_name(Protocol protocol, std::uint32_t object);

/// The waits of a call that are worth showing: its longest few, longest first.
std::vector<const correlate::Wait*> main_waits_of(const correlate::Call& call);

/// Turns the correlator's results into records, and notes which modules of their stacks lack symbols.
class Describer {
  public:
    static constexpr std::size_t max_waits_per_call = 4;

    /// A call's record leaves out waits shorter than `min_wait`.
    explicit Describer(Duration min_wait) : min_wait_(min_wait) {}

    /// Overwrites `record`. Passing the same one for each call of a stream reuses its memory.
    void describe_call(const correlate::Call& call, CallRecord& record);
    BlockedThreadRecord describe_blocked(const correlate::BlockedThread& blocked);
    WaitRecord describe_wait(const correlate::Wait& wait);
    std::shared_ptr<const HolderRecord> describe_holder(const correlate::Holder& holder);
    CallLink describe_link(const correlate::CallRef& call);
    StackNames describe_stack(const StackRef& stack);

    [[nodiscard]] std::vector<Module> modules_without_symbols() const;

  private:
    OpenRecord describe_open(const correlate::OpenState& state);

    const std::string& text_of(const Endpoint& endpoint);

    Duration min_wait_;
    BoundedCache<Endpoint, std::string> endpoint_texts_{2048};
    std::map<std::string, ModuleRef> stripped_modules_;
};

}  // namespace rpcscope::report
