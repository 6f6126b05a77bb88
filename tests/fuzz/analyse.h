#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "events/event.h"
#include "source/input_stream.h"
#include "unit/layers.h"

namespace rpcscope::fuzz {

/// A file in memory. It lasts until the next call.
InputStream input_of(std::string_view contents);

enum class Stage : std::uint8_t { reader, correlator, outputs };

/// Each stage costs many times the one before, so fewer inputs reach it. The choice depends on the input
/// alone, so that a fault shows again.
Stage last_stage_of(std::string_view input);

/// Takes the events that `read` gives as far as that stage. Refusing the input with a Failure is no fault.
void analyse(Stage last, const std::function<void(EventSink&)>& read);

/// Text from a file must not be able to control a terminal.
void require_printable(std::string_view text);

}  // namespace rpcscope::fuzz
