#pragma once

#include <memory>
#include <string>

#include "events/event.h"

namespace rpcscope::source::recording {

/// Turns events into records. A stack, module, label or flow is defined before the first event that has it.
class Encoder {
  public:
    Encoder();
    ~Encoder();

    void append(const Event& event, std::string& block);

  private:
    class Implementation;
    std::unique_ptr<Implementation> implementation_;
};

}  // namespace rpcscope::source::recording
