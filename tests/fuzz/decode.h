#pragma once

#include "fuzz/fuzz.h"

namespace rpcscope::fuzz {

/// Decodes and names an ONC RPC call and its reply, whole and then without their last `cut` bytes.
void check_exchange(View call, View reply, bool on_back_channel, std::size_t cut);

/// Removes a length byte, which counts words, and then that many words or as many bytes as there are.
View take_words(View& input);

}  // namespace rpcscope::fuzz
