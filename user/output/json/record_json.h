#pragma once

#include "output/json/json_writer.h"
#include "report/figures.h"
#include "report/records.h"

// The objects that several JSON outputs share.
namespace rpcscope::output {

void add_members(JsonWriter& json, const report::CallRecord& call);
void add_members(JsonWriter& json, const report::BlockedThreadRecord& blocked);
void add_members(JsonWriter& json, const report::ThreadRecord& thread);
void add_members(JsonWriter& json, const report::CallLink& call);
/// A key for each phase that has time.
void add_members(JsonWriter& json, const correlate::PhaseTimes& phases);
void add_members(JsonWriter& json, const correlate::RoundTrips& trips);
/// Its percentiles.
void add_members(JsonWriter& json, const report::Histogram& latency);
void add_members(JsonWriter& json, const report::FileId& file);

void add_statuses(JsonWriter& json, const report::StatusCounts& statuses);

}  // namespace rpcscope::output
