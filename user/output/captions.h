#pragma once

#include <string>

#include "report/report.h"

// Plain text that tells the reader of a picture what it shows.
namespace rpcscope {

/// "ganesha.nfsd on files1".
std::string subject_text(const Report& report);
/// When and how long, and the filters.
std::string scope_text(const Report& report);
/// "Calls may be missing: ...", or nothing.
std::string loss_text(const Report& report);

}  // namespace rpcscope
