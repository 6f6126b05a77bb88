#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/time.h"
#include "events/address.h"
#include "events/procedure.h"

namespace rpcscope::correlate {

enum class Role : std::uint8_t { server, client, wire };

constexpr std::string_view name_of(Role role) {
    return enum_name(role, "server", "client", "wire");
}

/// Enough of a call to name it, and to find its own record.
struct CallRef {
    std::uint64_t serial = 0;  ///< Unique among the calls of one trace, from 1.
    Role role = Role::server;
    std::uint32_t pid = 0;
    Flow flow;
    Procedure procedure;
    std::uint32_t xid = 0;  ///< ONC RPC only.
};

/// The call that a thread was on. For a hand-off worker it is filled in only when the worker replies.
struct Assignment {
    std::optional<CallRef> call;
    Time since = Time::min();
    bool settled = false;
};

/// What a thread was working on at one moment. Results are held back until that is settled.
class Work {
  public:
    /// No call.
    Work() = default;
    explicit Work(const CallRef& call)
        : assignment_(std::make_shared<Assignment>(Assignment{call, Time::min(), true})) {}
    Work(std::shared_ptr<const Assignment> assignment, Time time)
        : assignment_(std::move(assignment)), time_(time) {}

    [[nodiscard]] bool may_have_call() const { return assignment_ != nullptr; }
    [[nodiscard]] bool is_settled() const { return !assignment_ || assignment_->settled; }
    /// Null if there was none, or none is known yet.
    [[nodiscard]] const CallRef* call() const {
        return assignment_ && assignment_->call && time_ >= assignment_->since ? &*assignment_->call
                                                                               : nullptr;
    }

  private:
    std::shared_ptr<const Assignment> assignment_;
    Time time_{};
};

}  // namespace rpcscope::correlate
