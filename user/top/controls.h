#pragma once

#include "top/frame.h"
#include "top/keys.h"

// How the state changes.
namespace rpcscope::top {

State after_key(State state, Key pressed, const Canvas& canvas);
State after_period(State state, std::shared_ptr<const report::PeriodReport> period);

}  // namespace rpcscope::top
