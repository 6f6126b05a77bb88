#pragma once

#include <string>
#include <vector>

#include "events/event.h"
#include "source/input_stream.h"

namespace rpcscope::source {

/// Whether the input starts as a pcap or pcapng file does. Nothing of it is consumed.
bool is_capture(InputStream& input);

/// Reads the inputs as one timeline, whatever their order, and tells of each call as its server would see it.
/// Returns warnings for the operator. Throws Failure for an input that cannot be read as a capture.
std::vector<std::string> read_captures(std::vector<InputStream> inputs, EventSink& sink);

}  // namespace rpcscope::source
