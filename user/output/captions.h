#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/report.h"

// Plain text that tells the reader of a picture what it shows.
namespace rpcscope::output {

/// "ganesha.nfsd on files1".
std::string subject_text(const report::Report& report);
/// "10.0s from 2026-01-05 09:30:00 UTC".
std::string time_text(const report::Report& report);
/// The same, and the filters.
std::string scope_text(const report::Report& report);
/// "Calls may be missing: ...", or nothing.
std::string loss_text(const report::Report& report);
/// Says how much of the time was traced, and what follows from that. Empty if all of it was.
std::string coverage_text(const report::Report& report);
/// Says what the mark on an inferred name means. Empty if the report has no such name.
std::string inference_text(const report::Report& report);

/// "515 (4.2%)": resends, and their share of all DATA packets in that direction.
std::string resends_text(std::uint64_t resends, std::uint64_t packets);

/// "340 NFS4ERR_GRACE", for the commonest few errors, and then "3 others". Empty if there are none.
std::vector<std::string> error_items(const report::StatusCounts& statuses);
/// A call's operations, and "and 5 more" if the list is cut.
std::vector<std::string> operation_items(const report::CallRecord& call);
/// "export 2 inode 1234", or "other files".
std::string file_label(const report::FileRow& row, const report::Report& report);
/// "export 2", "volume user.alice (536870915, on /vicepa)", "uid 1000", or "other exports" and so on.
std::string export_label(const report::GroupRow& row);
std::string volume_label(const report::GroupRow& row, const report::Report& report);
std::string user_label(const report::GroupRow& row);
/// The file or else the volume that the call was about. Empty if it is not known.
std::string call_subject(const report::CallRecord& call, const report::Report& report);

/// What a socket that was not decoded carries, if that is known.
std::optional<std::string_view> content_text(const SocketUndecoded& socket);

}  // namespace rpcscope::output
