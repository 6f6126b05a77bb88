#include "session/live_session.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>

#include "base/clock.h"
#include "base/rows.h"
#include "base/text.h"
#include "output/text/warning.h"
#include "source/live/prerequisites.h"
#include "source/live/procfs.h"
#include "symbols/debuginfod.h"

namespace rpcscope::session {
namespace {

std::atomic<unsigned> stop_requests = 0;

// A shell starts a background job with SIGINT ignored, and that job must still stop on it. An ignored SIGHUP
// comes from nohup, whose user wants the trace to outlive the terminal, so it stays ignored.
void handle_stop_signals() {
    struct sigaction action {};
    action.sa_handler = [](int) { ++stop_requests; };
    action.sa_flags = SA_RESTART;
    for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
    struct sigaction inherited {};
    sigaction(SIGHUP, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
}

// A signal that comes while the probes load must end the trace, and not the process.
source::LiveSettings prepare(const LiveOptions& options, std::function<std::optional<Time>()> latest_stall,
                             source::FileHandles* file_handles) {
    source::LiveSettings settings = live_settings(options);
    settings.latest_stall = std::move(latest_stall);
    settings.file_handles = file_handles;
    handle_stop_signals();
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
    warnings_ = options.starting_warnings(source_->traced_processes(), !targets_.names.empty(), has_priority);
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
    return stop_requests != 0;
}

unsigned LiveSession::signals_received() {
    return stop_requests;
}

void LiveSession::step(Time until) {
    if (source_->poll())
        std::this_thread::sleep_until(std::min(until, monotonic_now() + source::LiveSource::poll_interval));
}

}  // namespace rpcscope::session
