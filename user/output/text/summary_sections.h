#pragma once

#include <string>
#include <vector>

#include "output/text/text_page.h"
#include "report/report.h"

// The parts of the text summary, which `top` uses too. Each adds nothing if it has nothing to say.
namespace rpcscope::output::summary {

void add_filters(TextPage& page, const report::Report& report);
void add_loss_warning(TextPage& page, const report::Report& report);
/// The ids, all of one width, with each effect's indented under its root's.
std::vector<std::string> finding_labels(const report::Report& report);
void add_findings(TextPage& page, const report::Report& report);
void add_undecoded_sockets(TextPage& page, const report::Report& report);
void add_resends(TextPage& page, const report::Report& report);
void add_caveats(TextPage& page, const report::Report& report);

void add_procedures(TextPage& page, const report::Report& report);
void add_peers(TextPage& page, const report::Report& report);
/// The exports, volumes, files and users.
void add_subjects(TextPage& page, const report::Report& report);
void add_slowest(TextPage& page, const report::Report& report);

void add_concurrency(TextPage& page, const report::Report& report);
void add_profile(TextPage& page, const report::Report& report);

void add_places(TextPage& page, const report::Report& report);
void add_locks(TextPage& page, const report::Report& report);
void add_open_calls(TextPage& page, const report::Report& report);
void add_blocked_threads(TextPage& page, const report::Report& report);

/// "nfs3 WRITE".
std::string label_of(const report::ProcedureName& name);
/// "mutex stats_lock".
std::string label_of(const report::LockRow& row);
/// "nfs3 LOOKUP: mutex stats_lock".
std::string label_of(const report::BlockedThreadRecord& blocked);
std::string open_call_label(const report::CallRecord& call);
/// "mutex stats_lock", "io in fsync".
std::string state_text(const report::WaitRecord& wait);
std::string blocked_time_text(const report::BlockedThreadRecord& blocked);
/// Innermost first, from the program's own frame. Nameless callers mean nothing at a snapshot, so each run of
/// them is only counted.
std::string frames_text(const report::StackNames& stack);
std::string holder_note(const std::optional<report::CallLink>& call, const report::ThreadRecord& thread,
                        const report::StackNames& stack);
std::vector<std::string> notes_on(const report::LockRow& row);
std::vector<std::string> blocked_thread_notes(const report::BlockedThreadRecord& blocked);
/// "Errors: 340 NFS4ERR_GRACE", if there are any.
std::vector<std::string> error_notes(const report::StatusCounts& statuses);
/// Its errors and its resends.
std::vector<std::string> notes_on(const report::PeerRow& row);
std::vector<std::string> resend_notes(const report::PeerRow& row);
std::string peer_heading(correlate::Role role);
std::string no_calls_text(const report::Report& report);

/// The word that starts a line of figures, padded so that the figures line up.
std::string label(std::string_view word);
/// "-" if no call has ended.
std::string latency_text(const report::Histogram& latency, unsigned per_mille);
void add_errors(TextPage& page, const report::StatusCounts& statuses);
void add_latency(TextPage& page, const report::Histogram& latency);
/// Every phase that some bar may show, largest first.
std::vector<correlate::Phase> legend_of(const report::Report& report);
/// Adds "3 errors", unless the count is 0.
void add_count(std::vector<std::string>& items, std::uint64_t count, std::string_view singular,
               std::string_view plural = {});

/// Says how many rows a table left out, if any.
void add_remainder(TextPage& page, std::size_t shown, std::size_t all);

}  // namespace rpcscope::output::summary
