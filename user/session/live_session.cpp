#include "session/live_session.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "base/clock.h"
#include "base/rows.h"
#include "base/stop_signals.h"
#include "base/text.h"
#include "output/text/warning.h"
#include "source/live/prerequisites.h"
#include "source/live/procfs.h"
#include "symbols/debuginfod.h"

namespace rpcscope::session {
namespace {

// A signal that comes while the probes load must end the trace, and not the process.
source::LiveSettings prepare(const LiveOptions& options, std::function<std::optional<Time>()> latest_stall,
                             source::FileHandles* file_handles) {
    source::LiveSettings settings = live_settings(options);
    settings.latest_stall = std::move(latest_stall);
    settings.file_handles = file_handles;
    take_signals_as_stop_requests();
    return settings;
}

}  // namespace

source::LiveSettings live_settings(const LiveOptions& options) {
    if (options.use_debuginfod) symbols::require_debuginfod();
    return {{options.min_wait, options.buffer_bytes, options.max_connections, options.profile, options.hooks,
             options.processors_per_ring, options.budget.has_value(), options.allows_uprobes},
            {options.debug_directories, options.use_debuginfod},
            options.budget};
}

LiveSession::LiveSession(const LiveOptions& options, const source::Targets& targets, EventSink& sink,
                         std::function<std::optional<Time>()> latest_stall, source::FileHandles* file_handles)
    : targets_(targets),
      source_(source::LiveSource::attach(prepare(options, std::move(latest_stall), file_handles), sink)) {
    const bool has_priority = source::raise_priority();
    source_->start(targets_);
    warnings_ =
        options.starting_warnings(source_->trusted_processes(), !targets_.names.empty(), has_priority);
    take_new_warnings();
    for (const std::string& warning : warnings_) output::warn(warning);
}

std::vector<std::string> LiveSession::take_new_warnings() {
    constexpr std::size_t most_kept = 256;
    std::vector<std::string> fresh = source_->take_warnings();
    std::ranges::copy(first(fresh, most_kept - std::min(most_kept, warnings_.size())),
                      std::back_inserter(warnings_));
    return fresh;
}

void LiveSession::add_command(std::uint32_t pid) {
    source_->add_command(pid);
}

std::string LiveSession::describe_targets() const {
    std::vector<std::string> names;
    for (const std::uint32_t pid : source_->traced_processes())
        names.push_back(
            fmt::format("{} ({})", source::procfs::name_of(source::procfs::process_directory(pid)), pid));
    if (!names.empty()) return printable(fmt::format("{}", fmt::join(names, ", ")));
    if (targets_.names.empty()) return "a process that has just exited";
    return printable(fmt::format("{} (none is running yet)", fmt::join(targets_.names, ", ")));
}

bool LiveSession::should_go_on() const {
    const auto is_traced = [&](const source::ProcessIdentity& process) {
        return source_->is_tracing(process.pid);
    };
    return !was_signalled() && (targets_.by_pid.empty() || std::ranges::any_of(targets_.by_pid, is_traced));
}

bool LiveSession::was_signalled() {
    return stop_requests() != 0;
}

void LiveSession::step(Time until) {
    if (source_->poll())
        std::this_thread::sleep_until(std::min(until, monotonic_now() + source::LiveSource::poll_interval));
}

}  // namespace rpcscope::session
