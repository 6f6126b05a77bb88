// Input: as for the oncrpc fuzzer, but only a COMPOUND's results and arguments, which get valid headers.
#include "fuzz/decode.h"
#include "unit/xdr_builder.h"

namespace rpcscope::fuzz {
namespace {

Bytes joined(Bytes header, View body) {
    header.insert(header.end(), body.begin(), body.end());
    return header;
}

void run(View input) {
    static const Bytes compound = test::rpc_call(1, 100003, 4, 1).bytes();
    static const Bytes callback = test::rpc_call(1, 0x40000000, 1, 1).bytes();
    static const Bytes accepted = test::rpc_reply(1).bytes();
    const bool on_back_channel = take_byte(input) % 2 == 1;
    const std::size_t cut = take_byte(input);
    const Bytes reply = joined(accepted, take_words(input));
    check_exchange(joined(on_back_channel ? callback : compound, input), reply, on_back_channel, cut);
}

}  // namespace
}  // namespace rpcscope::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    rpcscope::fuzz::run({data, size});
    return 0;
}
