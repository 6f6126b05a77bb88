#pragma once

#include <memory>

#include "correlate/results.h"
#include "events/event.h"

namespace rpcscope {

/// Turns an ordered stream of events into finished calls and lock waits. It reads no clock and no file.
class Correlator : public EventSink {
  public:
    explicit Correlator(ResultSink& sink, Numbering numbering = {});
    ~Correlator() override;

    void on_event(const Event& event) override;
    /// What finish() would report as open at the latest Tick. It changes no later result.
    Glance glance(std::size_t most_calls);
    /// Ends the trace at the latest Tick, and reports what is still open.
    TraceFacts finish();

  private:
    class Implementation;
    std::unique_ptr<Implementation> implementation_;
};

}  // namespace rpcscope
