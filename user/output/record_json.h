#pragma once

#include <string>

#include "report/records.h"

// Records as JSON text on one line. They are written directly, with no document in between, because
// --calls writes one for every call.
namespace rpcscope {

void append_json(std::string& out, const CallRecord& call);
void append_json(std::string& out, const BlockedThreadRecord& blocked);
void append_json(std::string& out, const ThreadRecord& thread);
void append_json(std::string& out, const CallLink& call);
/// An object with a key for each phase that has time.
void append_json(std::string& out, const PhaseTimes& phases);
void append_json(std::string& out, const RoundTrips& trips);

}  // namespace rpcscope
