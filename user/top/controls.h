#pragma once

#include "top/frame.h"
#include "top/keys.h"

// How the state changes.
namespace rpcscope::top {

State after_key(State state, Key pressed, const Canvas& canvas);
State after_snapshot(State state, std::shared_ptr<const Snapshot> snapshot);

}  // namespace rpcscope::top
