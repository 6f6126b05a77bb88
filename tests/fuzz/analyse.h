#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "events/event.h"
#include "source/input_stream.h"
#include "unit/layers.h"

namespace rpcscope::fuzz {

/// A file in memory. It lasts until the next call.
InputStream input_of(std::string_view contents);

/// Takes the events that `read` gives through the correlator and the report into every output. Refusing the
/// input with a Failure is no fault.
void analyse(const std::function<void(EventSink&)>& read);

/// Text from a file must not be able to control a terminal.
void require_printable(std::string_view text);

}  // namespace rpcscope::fuzz
