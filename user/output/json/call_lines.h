#pragma once

#include <string>

#include "output/output.h"
#include "report/describer.h"

namespace rpcscope::output {

/// JSON Lines, written as the calls end.
class CallLines : public Output {
  public:
    using Output::Output;

    void start(const TraceStarted& started) override { describer_ = report::Describer(started.min_wait); }
    void on_call(const correlate::Call& call) override;

  private:
    report::Describer describer_{TraceStarted().min_wait};
    // Kept between calls for their memory.
    report::CallRecord record_;
    std::string line_;
};

}  // namespace rpcscope::output
