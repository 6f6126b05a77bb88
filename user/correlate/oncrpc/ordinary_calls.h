#pragma once

#include "correlate/calls/send_backlog.h"
#include "correlate/threads/thread_tracker.h"

namespace rpcscope::correlate {

/// The two messages that the event stands for.
RpcMessage request_of(const OrdinaryCall& event);
RpcMessage reply_of(const OrdinaryCall& event);

/// Gives an ordinary call the record that its two messages would have, without opening it or allocating.
class OrdinaryCalls {
  public:
    OrdinaryCalls(ThreadTracker& threads, ResultQueue& results) : threads_(threads), results_(results) {}

    /// `read` is that of request_of(event), and `backlog` that of its connection.
    void report(const OrdinaryCall& event, const Transfer& read, Thread& thread, SendBacklog& backlog);

  private:
    void divide_time(const OrdinaryCall& event, const Transfer& read, const Thread& thread);

    ThreadTracker& threads_;
    ResultQueue& results_;
    Call call_;  ///< Used again and again, for the room in its lists.
};

}  // namespace rpcscope::correlate
