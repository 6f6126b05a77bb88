// Input: a byte that is odd for a back channel, how many bytes to cut, a reply (see take_words), its call.
#include "fuzz/decode.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace rpcscope::fuzz;
    View input(data, size);
    const bool on_back_channel = take_byte(input) % 2 == 1;
    const std::size_t cut = take_byte(input);
    const View reply = take_words(input);
    check_exchange(input, reply, on_back_channel, cut);
    return 0;
}
