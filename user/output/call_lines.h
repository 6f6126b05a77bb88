#pragma once

#include <string>

#include "output/output.h"
#include "report/describer.h"

namespace rpcscope {

/// JSON Lines, written as the calls end.
class CallLines : public Output {
  public:
    using Output::Output;

    void start(const TraceStarted& started) override { describer_ = Describer(started.min_wait); }
    void on_call(const Call& call) override;

  private:
    Describer describer_{TraceStarted().min_wait};
    // Kept between calls for their memory.
    CallRecord record_;
    std::string line_;
};

}  // namespace rpcscope
