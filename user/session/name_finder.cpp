#include "session/name_finder.h"

#include <algorithm>

#include "base/clock.h"
#include "base/units.h"

namespace rpcscope::session {
namespace {

bool asks_for_more(const source::NameRequest& request, const source::NameRequest& earlier) {
    const auto has_more = [](const auto& wanted, const auto& known) {
        return std::ranges::any_of(wanted,
                                   [&](const auto& one) { return std::ranges::count(known, one) == 0; });
    };
    return has_more(request.file_handles, earlier.file_handles) || has_more(request.volumes, earlier.volumes);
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
    if (!search.has_finished()) {
        events.emplace_back(TraceWarning{
            end,
            "some paths or volumes' names are missing, as the server's file systems did not give them in " +
                duration_text(patience)});
    }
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

const correlate::KnownNames& NameFinder::latest() {
    if (!search_) return latest_;
    for (const Event& event : search_->take_names(monotonic_now(), {})) {
        add_name(arriving_, event);
        add_name(latest_, event);
    }
    if (search_->has_finished()) {
        latest_ = std::exchange(arriving_, {});
        search_.reset();
    }
    return latest_;
}

void add_name(correlate::KnownNames& names, const Event& event) {
    if (const auto* file = std::get_if<FileNamed>(&event)) names.add(*file);
    if (const auto* volume = std::get_if<VolumeNamed>(&event)) names.add(*volume);
}

}  // namespace rpcscope::session
