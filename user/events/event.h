#pragma once

#include <variant>

#include "events/names.h"
#include "events/tasks.h"
#include "events/trace.h"
#include "events/traffic.h"

namespace rpcscope::inline events {

/// All that a source tells. Everything after it is a function of this stream alone.
using Event = std::variant<TraceStarted, Tick, Missed, SocketSnapshot, DatagramsDropped, SocketUndecoded,
                           ProcessNamed, ProcessExited, ThreadNamed, ThreadChanged, ThreadBlocked,
                           ThreadResumed, FutexWake, RpcMessage, RxMessage, ConnectionEvent, LockOwnerSeen,
                           ThreadSampled, CpuThrottled, ConnectionsDropped, WindowChanged, OrdinaryCall,
                           ThreadIdled, BriefLockWaits, FileNamed, VolumeNamed, TraceWarning>;

inline Time time_of(const Event& event) {
    return std::visit([](const auto& alternative) { return alternative.time; }, event);
}

class EventSink {
  public:
    virtual ~EventSink() = default;

    virtual void on_event(const Event& event) = 0;
};

}  // namespace rpcscope::inline events
