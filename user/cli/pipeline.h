#pragma once

#include <functional>
#include <utility>

#include "correlate/correlator.h"

namespace rpcscope {

using StartListener = std::function<void(const TraceStarted&)>;

/// A correlator that also tells of the trace's start, which outputs need before the first call.
class Pipeline : public EventSink {
  public:
    Pipeline(ResultSink& results, StartListener on_start, Numbering numbering = {})
        : on_start_(std::move(on_start)), correlator_(results, numbering) {}

    void on_event(const Event& event) override {
        if (const auto* started = std::get_if<TraceStarted>(&event); started != nullptr && on_start_)
            on_start_(*started);
        correlator_.on_event(event);
    }

    Glance glance(std::size_t most_calls) { return correlator_.glance(most_calls); }
    TraceFacts finish() { return correlator_.finish(); }

  private:
    StartListener on_start_;
    Correlator correlator_;
};

}  // namespace rpcscope
