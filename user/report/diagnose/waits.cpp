// Calls whose thread could not run, itself or behind the holder of a lock.
#include <fmt/core.h>

#include "report/diagnose/evidence.h"
#include "report/diagnose/phrases.h"
#include "report/diagnose/rules.h"

namespace rpcscope::report::findings {
namespace {

std::optional<Finding> waited(const Report& report, const char* id, Cause cause, correlate::Phase phase) {
    const std::optional<Delays> delays = Delays::of(report, {cause});
    if (!delays) return std::nullopt;
    const WaitRecord* wait = delays->wait();
    const std::optional<std::string>& peer = delays->lead().peer;
    const bool was_unread = wait != nullptr && wait->phase == correlate::Phase::socket_queue;
    const bool is_own_call = peer && (wait == nullptr || !(wait->lock || wait->awaited));
    return delays->finding(
        id, fmt::format("{} waited {}{} {}", delays->who(), delays->how_long(),
                        was_unread ? " unread while the socket's reader waited" : "",
                        is_own_call ? "for an answer from " + *peer : waited_text(report, phase, wait)));
}

}  // namespace

std::optional<Finding> slow_storage(const Report& report) {
    return waited(report, "slow_storage", Cause::storage, correlate::Phase::io);
}

std::optional<Finding> slow_downstream(const Report& report) {
    return waited(report, "slow_downstream", Cause::downstream, correlate::Phase::downstream);
}

std::optional<Finding> cpu_starved(const Report& report) {
    return waited(report, "cpu_starved", Cause::processor, correlate::Phase::run_queue);
}

std::optional<Finding> lock_convoy(const Report& report) {
    return waited(report, "lock_convoy", Cause::lock, correlate::Phase::lock);
}

}  // namespace rpcscope::report::findings
