#include "session/name_finder.h"

#include <linux/capability.h>

#include <algorithm>

#include "base/clock.h"
#include "base/units.h"
#include "protocol/oncrpc/ganesha_handle.h"
#include "source/live/prerequisites.h"

namespace rpcscope::session {
namespace {

bool asks_for_more(const source::NameRequest& request, const source::NameRequest& earlier) {
    const auto has_more = [](const auto& wanted, const auto& known) {
        return std::ranges::any_of(wanted,
                                   [&](const auto& one) { return std::ranges::count(known, one) == 0; });
    };
    return has_more(request.file_handles, earlier.file_handles) || has_more(request.volumes, earlier.volumes);
}

std::string timeout_warning() {
    return "some paths or volumes' names are missing, as the server's file systems did not give them in " +
           duration_text(NameFinder::patience);
}

/// For a search that ended with these names.
std::optional<std::string> warning_on_paths(const source::NameRequest& request,
                                            const correlate::KnownNames& found) {
    if (request.file_handles.empty() || found.has_paths()) return std::nullopt;
    const std::string none = "--paths found no path: ";
    const auto is_local = [](const auto& handle) {
        return protocol::ganesha::read_kernel_handle(handle).has_value();
    };
    if (std::ranges::none_of(request.file_handles, is_local))
        return none + "only Ganesha's VFS back end has them";
    if (request.pids.empty()) return none + "the server has exited";
    if (!source::has_capability(CAP_DAC_READ_SEARCH) || !source::has_capability(CAP_SYS_PTRACE))
        return none + "that takes CAP_DAC_READ_SEARCH and CAP_SYS_PTRACE";
    return none + "the files are gone, or the kernel does not have their names in memory";
}

}  // namespace

NameFinder::NameFinder(bool finds_paths) {
    if (finds_paths) handles_.emplace();
}

source::NameRequest NameFinder::request_for(const report::Report& report) const {
    source::NameRequest request;
    const auto add_once = [](auto& all, const auto& one) {
        if (std::ranges::count(all, one) == 0) all.push_back(one);
    };
    const auto add_file = [&](const std::optional<report::FileId>& file) {
        if (file && file->kind == report::FileId::Kind::afs) add_once(request.volumes, file->fid.volume);
        if (!file || file->kind != report::FileId::Kind::ganesha || !handles_) return;
        if (const auto* handle = handles_->find(file->handle.hash)) add_once(request.file_handles, *handle);
    };
    // A client's calls are about another host's files.
    if (report.role != correlate::Role::server) return request;
    // The first rows first, in case time runs out.
    for (const report::GroupRow& row : report.volumes) {
        if (row.id) add_once(request.volumes, *row.id);
    }
    for (const report::FileRow& row : report.files) add_file(row.file);
    for (const report::CallRecord& call : report.slowest) add_file(call.file);
    return request;
}

std::vector<Event> NameFinder::find(const report::Report& report, std::vector<std::uint32_t> pids,
                                    Time end) const {
    source::NameRequest request = request_for(report);
    if (!asks_for_more(request, {})) return {};
    request.pids = std::move(pids);
    source::NameSearch search(request);
    std::vector<Event> events = search.take_names(monotonic_now() + patience, end);
    correlate::KnownNames found;
    for (const Event& event : events) add_name(found, event);
    if (const auto warning = search.has_finished() ? warning_on_paths(request, found) : timeout_warning())
        events.emplace_back(TraceWarning{end, *warning});
    return events;
}

void NameFinder::follow(const report::Report& report, std::vector<std::uint32_t> pids) {
    // Files are renamed, and volumes moved.
    constexpr Duration longest_kept = std::chrono::seconds(30);
    // A search that hangs gets no successor, so that processes cannot pile up.
    if (search_) return;
    source::NameRequest request = request_for(report);
    const bool is_stale = monotonic_now() - asked_at_ > longest_kept;
    if (!asks_for_more(request, is_stale ? source::NameRequest() : asked_)) return;
    asked_ = std::move(request);
    asked_.pids = std::move(pids);
    asked_at_ = monotonic_now();
    search_.emplace(asked_);
}

void NameFinder::add_latest_to(correlate::TraceFacts& facts) {
    if (search_) {
        for (const Event& event : search_->take_names(monotonic_now(), {})) {
            add_name(arriving_, event);
            add_name(latest_, event);
        }
        if (search_->has_finished()) {
            latest_ = std::exchange(arriving_, {});
            warning_ = warning_on_paths(asked_, latest_);
            search_.reset();
        } else if (monotonic_now() - asked_at_ > patience) {
            warning_ = timeout_warning();
        }
    }
    facts.names = latest_;
    if (warning_) facts.warnings.push_back(*warning_);
}

void add_name(correlate::KnownNames& names, const Event& event) {
    if (const auto* file = std::get_if<FileNamed>(&event)) names.add(*file);
    if (const auto* volume = std::get_if<VolumeNamed>(&event)) names.add(*volume);
}

}  // namespace rpcscope::session
