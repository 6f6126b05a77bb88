#pragma once

#include <optional>
#include <string>

#include "base/open_file.h"

namespace rpcscope::symbols {

/// False in the self-contained build, which has a definition of its own.
bool can_load_libraries();

/// Throws Failure unless libdebuginfod is installed and has a server to ask.
void require_debuginfod();

/// Fetches a debug file from the servers in DEBUGINFOD_URLS, or from libdebuginfod's cache. Gives nothing if
/// that library is not installed.
std::optional<OpenFile> download_debug_file(const std::string& build_id);

}  // namespace rpcscope::symbols
